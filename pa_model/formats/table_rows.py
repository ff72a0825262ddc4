"""Converts the rows of a table, whatever its file format, to documents."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.label_studio.tasks import is_region_list, reject_flattened_export
from pa_model.formats.notes import quote_text
from pa_model.formats.record_formats import read_records
from pa_model.formats.records import SAMPLE_SIZE, Record, is_nested_list
from pa_model.formats.table_header import (
    HEADER_SEARCH_ROWS,
    find_header_index,
    is_blank_row,
    name_columns,
    select_text_column,
)
from pa_model.formats.tags import is_iob_sequence
from pa_model.formats.unknown_annotations import check_unknown_annotations

ANNOTATION_COLUMNS = ("entities", "relations", "spans", "triple_list", "label", "labels")
_MAX_SPACES_IN_TOKEN = 2


def read_table(rows: Iterable[tuple[str, list[str]]], context: ReadContext) -> Iterator[Document]:
    """Yield a document for each row under the header, which may follow rows such as a title.

    Args:
        rows: The location and the cells of each row of one table. Blank rows are skipped.
        context: The caller's options.
    """
    remaining_rows = ((location, cells) for location, cells in rows if not is_blank_row(cells))
    first_rows = list(islice(remaining_rows, HEADER_SEARCH_ROWS))
    if not first_rows:
        return
    header_index = find_header_index([cells for _, cells in first_rows], context.text_field) or 0
    for location, cells in first_rows[:header_index]:
        if not cells[0].startswith("sep="):  # Excel's delimiter hint.
            detail = quote_text(" ".join(cells))
            context.notes.add_omission("row above the header", location, detail)
    location, header = first_rows[header_index]
    columns = name_columns(header, location)
    reject_flattened_export(dict.fromkeys(columns), location)
    body_rows = chain(first_rows[header_index + 1 :], remaining_rows)
    records = list(_build_records(body_rows, columns, header, context))
    _reject_token_rows(records, columns, location)
    text_column = select_text_column(columns, header, location, context)
    for column in columns:
        if column != text_column:
            _decode_annotation_column(records, column, location, context)
    yield from read_rows(records, text_column, context)


def read_rows(rows: Iterable[Record], text_column: str, context: ReadContext) -> Iterator[Document]:
    """Yield a document for each row that has a text.

    Annotation columns that hold lists are read as in JSON. Other columns become `meta`.
    """

    def convert_rows() -> Iterator[Record]:
        for location, cells in rows:
            text = cells.pop(text_column, None)
            if isinstance(text, str) and text.strip():
                with context.handle_record_error():
                    yield _convert_row(Record(location, cells), text, context)
            else:
                context.notes.add_omission("row with no text", location)

    return read_records(convert_rows(), replace(context, text_field=context.text_field and "text"))


def _convert_row(row: Record, text: str, context: ReadContext) -> Record:
    location, cells = row
    id_names = (name for name in cells if name.lower() == "id")
    id_name = next((name for name in id_names if isinstance(cells[name], str | int)), None)
    fields = {} if id_name is None else {"id": cells.pop(id_name)}
    if any(cells.get(name) == [] or is_nested_list(cells.get(name)) for name in ANNOTATION_COLUMNS):
        # In a table, null stands for an absent field.
        fields |= {name: value for name, value in cells.items() if value is not None} | fields
        if "text" in fields:
            fields["original_text"] = fields.pop("text")
        return Record(location, {"text": text, **fields})
    own_meta = cells.pop("meta") if isinstance(cells.get("meta"), dict) else {}
    check_unknown_annotations(cells, location, context)
    return Record(location, {"text": text, **fields, "meta": cells | own_meta})


def _reject_token_rows(records: list[Record], columns: list[str], location: str) -> None:
    first_cells = (cell for record in records[:SAMPLE_SIZE] for cell in record.fields.values())
    if any(cell.count(" ") > _MAX_SPACES_IN_TOKEN for cell in first_cells):
        return
    for column in columns:
        if is_iob_sequence(r.fields[column] for r in records if column in r.fields):
            raise InputError(
                f"{location}: the column {column!r} holds IOB tags, with one token in each row. "
                "Save the table as CoNLL: a token, a tab and its tag on each line, and a blank "
                "line after each sentence."
            )


def _build_records(
    rows: Iterable[tuple[str, list[str]]],
    columns: list[str],
    header: list[str],
    context: ReadContext,
) -> Iterator[Record]:
    for location, cells in rows:
        with context.handle_record_error():
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise InputError(
                    f"{location}: this row has {len(cells)} cells, but the header has "
                    f"{len(columns)}. Put quotation marks around a text that has the delimiter."
                )
            if cells != header:  # Concatenated files repeat the header.
                named_cells = zip(columns, cells, strict=False)
                yield Record(location, {name: cell for name, cell in named_cells if cell})


def _decode_annotation_column(
    records: list[Record], column: str, header_location: str, context: ReadContext
) -> None:
    """Replace the column's cells by lists, if they are annotations serialized as JSON."""
    cells = [(r, _decode_list(r.fields[column])) for r in records if column in r.fields]
    values = [value for _, value in cells]
    has_regions = any(map(is_region_list, values))
    if not has_regions and not (column in ANNOTATION_COLUMNS and any(map(is_nested_list, values))):
        if column in ANNOTATION_COLUMNS and not column.startswith("label"):
            description = "column whose cells are not JSON annotations, as meta"
            context.notes.add_warning(description, header_location, column)
        return
    for record, value in cells:
        with context.handle_record_error():
            cell = record.fields.pop(column)
            if value is None:
                raise InputError(
                    f"{record.location}: {column} is {quote_text(cell)}, but other rows have a "
                    "JSON list of annotations there. Correct the cell."
                )
            if has_regions:
                record.fields.setdefault("entities", []).extend(_convert_regions(value))
            else:
                record.fields[column] = value


def _decode_list(cell: object) -> list[Any] | None:
    if not isinstance(cell, str) or not cell.lstrip().startswith("["):
        return None
    try:
        return list(json.loads(cell))
    except (ValueError, RecursionError):
        return None


def _convert_regions(regions: list[Any]) -> Iterator[object]:
    """Yield an entity of arcloop's format for each label of each Label Studio region."""
    for region in regions:
        match region:
            case {"labels": list(labels), **fields}:
                yield from ({**fields, "label": label} for label in labels or [None])
            case _:
                yield region
