"""Excel and OpenDocument workbooks, with one document in each row under a header."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.documents.archives import load_office_file
from pa_model.formats.files import describe_source
from pa_model.formats.table_header import HEADER_SEARCH_ROWS, find_header_index, is_blank_row
from pa_model.formats.table_rows import read_table
from pa_model.provenance import SOURCE_FILE, SOURCE_ROW, SOURCE_SHEET

type _Rows = dict[int, list[str]]
"""The cells of the rows that are not blank, by row number."""


def read_workbook(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the rows of the visible sheets. If some sheets name a text column, only of those.

    Raises:
        InputError: The file is damaged or encrypted, or a sheet is not a valid table.
    """
    source_name = describe_source(path)
    sheets = _load_sheets(path, context)
    with_header = {name for name, rows in sheets.items() if _names_text_column(rows, context)}
    for name, rows in sheets.items():
        location = f"{source_name}, sheet {name!r}"
        if with_header and name not in with_header:
            context.notes.add_omission("sheet with no text column", location)
            continue
        located_rows = ((f"{location}, row {number}", cells) for number, cells in rows.items())
        remaining_rows = iter(rows.items())
        for document in read_table(located_rows, context):
            number = next((n for n, cells in remaining_rows if document.text in cells), None)
            source = {SOURCE_FILE: source_name, SOURCE_SHEET: name, SOURCE_ROW: number}
            yield document.model_copy(update={"meta": source | document.meta})


def _load_sheets(path: Path, context: ReadContext) -> dict[str, _Rows]:
    import python_calamine as calamine

    sheets = {}
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(load_office_file(path))
        for sheet in workbook.sheets_metadata:
            if sheet.visible != calamine.SheetVisibleEnum.Visible:
                location = f"{describe_source(path)}, sheet {sheet.name!r}"
                context.notes.add_omission("hidden sheet", location)
            elif sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                cell_range = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                values = cell_range.to_python(skip_empty_area=False)
                rows = enumerate(([*map(_format_cell, row)] for row in values), 1)
                sheets[sheet.name] = {n: cells for n, cells in rows if not is_blank_row(cells)}
    except calamine.CalamineError as error:
        raise InputError(
            f"{describe_source(path)} cannot be read as a workbook ({error}). Open it in Excel, "
            "and save its table as a new .xlsx file without a password."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}


def _names_text_column(rows: _Rows, context: ReadContext) -> bool:
    first_rows = list(islice(rows.values(), HEADER_SEARCH_ROWS))
    return find_header_index(first_rows, context.text_field) is not None


def _format_cell(value: object) -> str:
    """Return a cell as in a CSV file. Workbooks store every number as a float."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
