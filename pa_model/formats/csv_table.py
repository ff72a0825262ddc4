"""CSV and TSV files with one document in each row, under a header."""

import csv
import io
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.csv_dialect import CsvDialect, infer_dialect
from pa_model.formats.files import describe_source, read_text
from pa_model.formats.table_header import is_blank_row
from pa_model.formats.table_rows import read_table


def read_csv(path: Path, context: ReadContext) -> Iterator[Document]:
    # The csv module, because importing pandas takes longer than converting a small file.
    content = read_text(path, context.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    dialect = infer_dialect(content, context.text_field)
    return read_table(_parse_rows(content, dialect, describe_source(path)), context)


def _parse_rows(
    content: str, dialect: CsvDialect, source_name: str
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(
        io.StringIO(content, newline=""),
        delimiter=dialect.delimiter,
        skipinitialspace=dialect.skip_initial_space,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quoting else csv.QUOTE_NONE,
        strict=True,
    )
    line_number = 0
    try:
        for cells in filterfalse(is_blank_row, reader):
            line_number = reader.line_num
            yield f"{source_name}, line {line_number}", cells
    except csv.Error as error:
        raise InputError(
            f"{source_name}, line {line_number + 1}: a quotation mark is misplaced ({error}). Put "
            "the whole cell in quotation marks, and double those inside it."
        ) from None
