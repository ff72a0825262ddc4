"""Infers the delimiter and quoting of a CSV or TSV file."""

import csv
import io
from itertools import filterfalse, islice, pairwise
from typing import NamedTuple

from pa_model.formats.files import split_lines
from pa_model.formats.table_header import HEADER_SEARCH_ROWS, find_header_index, is_blank_row

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_SAMPLE_CHARACTERS = 100_000


class CsvDialect(NamedTuple):
    delimiter: str
    skip_initial_space: bool = False
    has_quoting: bool = True


def infer_dialect(content: str, text_column: str | None) -> CsvDialect:
    """Return the dialect under which the text column's name is a cell of an early row."""
    rows_by_delimiter = {d: _parse_first_rows(content, d) for d in _DELIMITERS}
    header_indices = {
        delimiter: index
        for delimiter, rows in rows_by_delimiter.items()
        if (index := find_header_index(rows, text_column)) is not None
    }
    widest = max(rows_by_delimiter, key=lambda delimiter: len(rows_by_delimiter[delimiter][0]))
    delimiter = min(header_indices, key=header_indices.__getitem__, default=widest)
    header = rows_by_delimiter[delimiter][header_indices.get(delimiter, 0)]
    if len(header) < 2:  # With one column, a comma is part of the text.
        return CsvDialect(_NO_DELIMITER)
    return CsvDialect(
        delimiter,
        skip_initial_space=all(cell.startswith(" ") for cell in header[1:]),
        has_quoting=delimiter != "\t" or not _has_literal_quotes(content, len(header)),
    )


def _parse_first_rows(content: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(content[:_SAMPLE_CHARACTERS], newline=""), delimiter=delimiter)
    return list(islice(filterfalse(is_blank_row, reader), HEADER_SEARCH_ROWS)) or [[]]


def _has_literal_quotes(content: str, column_count: int) -> bool:
    """Return whether a TSV file has no quoting, as scripts write it, unlike spreadsheets.

    The first line that is not valid on its own decides: either it starts a multi-line cell, or it
    and the next line are complete rows.
    """

    def is_complete_row(line: str) -> bool:
        return line.count("\t") == column_count - 1

    lines = [line for line in split_lines(content) if line.strip()]
    for line, next_line in pairwise([*lines, None]):
        try:
            next(csv.reader([line or ""], delimiter="\t", strict=True))
        except csv.Error:
            starts_row = next_line is None or (is_complete_row(next_line) and next_line[0] != "\t")
            return is_complete_row(line or "") and starts_row
    return False
