"""Parquet files with one document in each row, read and written one batch at a time."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.files import describe_source, open_binary
from pa_model.formats.record_formats import read_records
from pa_model.formats.records import Json, Record
from pa_model.formats.table_rows import read_rows
from pa_model.formats.text_fields import select_text_field, warn_if_inferred

if TYPE_CHECKING:
    import pyarrow.parquet as pq

_READ_BATCH_SIZE = 256
_READ_BUFFER_BYTES = 2**20
_ROW_GROUP_SIZE = 5_000
_TOKEN_COLUMNS = ("tokens", "token", "words", "tokenized_text", "sents")
_UNNAMED_INDEX_PREFIX = "__index_level_"  # How pandas stores an index without a name.


def read_parquet(path: Path, context: ReadContext) -> Iterator[Document]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    source_name = describe_source(path)
    with open_binary(path) as file:
        try:
            table = pq.ParquetFile(
                file if file.seekable() else io.BytesIO(file.read()), buffer_size=_READ_BUFFER_BYTES
            )
            rows = _iterate_rows(table, source_name)
            if _has_token_column(table) and context.text_field is None:
                yield from read_records(_decode_class_labels(rows, table), context)
            elif table.metadata.num_rows:
                columns = _list_string_columns(table)
                text_column = select_text_field(columns, context.text_field, source_name)
                warn_if_inferred(text_column, source_name, context)
                yield from read_rows(rows, text_column, context)
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"{source_name}: not a Parquet file, or a damaged one ({error}). Write it again."
            ) from None


def write_parquet(documents: Iterable[Document], path: Path) -> None:
    """Write `documents`. A column has one type, so `id` is a string and `meta` a JSON string."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    integer, string, real = pa.int64(), pa.string(), pa.float64()
    entity = {"start": integer, "end": integer, "label": string, "text": string, "score": real}
    relation = {"head": integer, "tail": integer, "label": string, "score": real}
    schema = pa.schema(
        {
            "id": string,
            "text": string,
            "entities": pa.list_(pa.struct(entity)),
            "relations": pa.list_(pa.struct(relation)),
            "uncertainty": real,
            "meta": string,
            "unplaced": pa.list_(pa.struct({"head": string, "tail": string, "label": string})),
            "disputed_entities": pa.list_(pa.struct(entity)),
            "disputed_relations": pa.list_(pa.struct(relation)),
        }
    )
    with pq.ParquetWriter(path, schema) as writer:
        for rows in batched(map(_build_row, documents), _ROW_GROUP_SIZE):
            writer.write_table(pa.Table.from_pylist(list(rows), schema))


def _build_row(document: Document) -> Json:
    row = document.model_dump(mode="json")
    return row | {
        "id": None if document.id is None else str(document.id),
        "meta": json.dumps(row["meta"], ensure_ascii=False) if document.meta else None,
    }


def _list_string_columns(table: "pq.ParquetFile") -> list[str]:
    return [
        column.path
        for column in table.schema
        if column.logical_type.type == "STRING"
        and column.path in table.schema_arrow.names
        and not column.path.startswith(_UNNAMED_INDEX_PREFIX)
    ]


def _has_token_column(table: "pq.ParquetFile") -> bool:
    """Return whether the rows are the records of a tokenized corpus, and not texts."""
    # A list type has one child field.
    return any(f.name in _TOKEN_COLUMNS and f.type.num_fields == 1 for f in table.schema_arrow)


def _decode_class_labels(rows: Iterable[Record], table: "pq.ParquetFile") -> Iterator[Record]:
    """Replace class numbers by the names that Hugging Face's `datasets` stores in the schema."""
    names_by_column: dict[str, dict[int, str]] = {}
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        features = json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"]
        for column, feature in features.items():
            match feature:
                case (
                    {"names": list(names)}
                    | {"feature": {"names": list(names)}}
                    | [{"names": list(names)}]
                ):
                    names_by_column[column] = dict(enumerate(names))
    for row in rows:
        for column, name_by_number in names_by_column.items():
            match row.fields.get(column):
                case list(numbers):
                    row.fields[column] = [name_by_number.get(number, number) for number in numbers]
                case int(number):
                    row.fields[column] = name_by_number.get(number)
        yield row


def _iterate_rows(table: "pq.ParquetFile", source_name: str) -> Iterator[Record]:
    # pandas stores a range index as metadata instead of a column.
    indexes = (table.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    ranges = [index for index in indexes if isinstance(index, dict) and index["name"]]
    rows = (row for batch in table.iter_batches(_READ_BATCH_SIZE) for row in batch.to_pylist())
    for row_index, row in enumerate(rows):
        cells = {index["name"]: index["start"] + row_index * index["step"] for index in ranges}
        for name, value in row.items():
            is_absent = value is None and name in Document.model_fields
            if not is_absent and not name.startswith(_UNNAMED_INDEX_PREFIX):
                cells[name] = _convert_value(value)
        if isinstance(meta := cells.get("meta"), str) and meta.startswith("{"):
            with suppress(ValueError):
                cells["meta"] = json.loads(meta)
        yield Record(f"{source_name}, row {row_index + 1}", cells)


def _convert_value(value: Any) -> Any:
    """Return `value` with timestamps, decimals and other types that JSON lacks as strings."""
    if isinstance(value, dict):
        return {key: _convert_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_value(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)
