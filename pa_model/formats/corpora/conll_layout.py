"""Infers which columns of a CoNLL file hold the token and its entity tag."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pa_model.formats.tags import OUTSIDE_TAG, parse_tag

DOCUMENT_SEPARATOR = "-DOCSTART-"

_MIN_VALID_FRACTION = 0.9
_MIN_ROWS_WITHOUT_TYPED_TAG = 5
_CHUNK_LABELS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "INTJ", "CONJP", "LST", "UCP"}
_CHUNK_LABELS |= {"NC", "VC", "PC"}  # German CoNLL-2003.
_INDEX = re.compile(r"\d+(?:[-.]\d+)?")
_SPACES = re.compile(r"[ \t]+")  # A token may be, or contain, another kind of space.
_MAX_WORDS_PER_CELL = 2
_PLAIN_TAG = re.compile(r"[^\W\d][\w./:-]+")


class ConllLayout(NamedTuple):
    is_tab_separated: bool
    column_count: int
    token_column: int
    tag_column: int
    has_positions: bool
    """Whether tags have a prefix such as `B-`. In the IO scheme they are bare labels."""
    ignored_tag_columns: list[int]

    def split_row(self, line: str) -> list[str] | None:
        """Return the cells of `line`, or None if it does not fit the layout."""
        cells = _split_cells(line, self.is_tab_separated)
        if len(cells) == self.column_count - 1 and line[:1].isspace():
            cells.insert(0, "")  # The token is a space.
        is_valid = len(cells) == self.column_count and _is_tag(
            cells[self.tag_column], self.has_positions
        )
        return cells if is_valid else None


def infer_layout(lines: Iterable[str]) -> ConllLayout | None:
    """Return the layout of a file's first lines, or None unless they are tokens with tags."""
    sample = [x for x in lines if x.strip() and not is_comment(x)]
    if not sample:
        return None
    is_tab_separated = 2 * sum("\t" in line.strip() for line in sample) > len(sample)
    rows = [_split_cells(line, is_tab_separated) for line in sample]
    [(column_count, _)] = Counter(map(len, rows)).most_common(1)
    columns = list(zip(*(row for row in rows if len(row) == column_count), strict=True))
    # A header, or a few damaged lines, must not make the file pass for plain text.
    min_count = max(min(len(rows) - 1, _MIN_VALID_FRACTION * len(rows)), 1)
    has_positions = True
    tag_columns = [i for i, c in enumerate(columns) if _is_iob_column(c, min_count)]
    if not any(_list_labels(columns[index]) for index in tag_columns):
        plain_columns = [i for i, c in enumerate(columns) if _is_io_column(c, min_count)]
        if plain_columns:
            tag_columns, has_positions = plain_columns, False
    if 0 in tag_columns and (column_count > 2 or not _list_labels(columns[0])):
        return None
    # The token follows at most one other column: its index or its tag.
    token_column = int(0 in tag_columns or _is_index_column(columns[0]))
    if (
        not tag_columns
        or token_column in (*tag_columns, column_count)
        or _is_table(columns, token_column)
    ):
        return None
    entity_columns = [i for i in tag_columns if _list_labels(columns[i]) - _CHUNK_LABELS]
    tag_column, *ignored_columns = entity_columns or tag_columns[-1:]
    return ConllLayout(
        is_tab_separated, column_count, token_column, tag_column, has_positions, ignored_columns
    )


def is_comment(line: str) -> bool:
    """Return whether `line` is a comment or a document separator, and not a token such as `#1`."""
    if line.startswith("#"):
        return not any(cell == OUTSIDE_TAG or _list_labels([cell]) for cell in line.split()[1:])
    return line.startswith(DOCUMENT_SEPARATOR)


def _split_cells(line: str, is_tab_separated: bool) -> list[str]:
    if is_tab_separated:
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return _SPACES.split(line.strip(" \t"))


def _is_tag(cell: str, has_positions: bool) -> bool:
    return cell == OUTSIDE_TAG or bool((parse_tag if has_positions else _PLAIN_TAG.fullmatch)(cell))


def _list_labels(cells: Sequence[str]) -> set[str]:
    """Return the labels of typed tags. A value such as `B-52` is data."""
    labels = (parsed[1] for cell in set(cells) if (parsed := parse_tag(cell)))
    return {label for label in labels if label and not label[0].isdigit()}


def _is_iob_column(cells: Sequence[str], min_count: float) -> bool:
    if sum(_is_tag(cell, has_positions=True) for cell in cells) < min_count:
        return False
    if _list_labels(cells):
        return OUTSIDE_TAG in cells or all(cell.startswith(("B-", "I-")) for cell in cells)
    return _is_mostly_outside(cells) and (len(set(cells)) == 1 or "I" in cells or "B" in cells)


def _is_io_column(cells: Sequence[str], min_count: float) -> bool:
    valid_count = sum(_is_tag(cell, has_positions=False) for cell in cells)
    has_label = any(map(_PLAIN_TAG.fullmatch, cells[1:]))
    return valid_count >= min_count and has_label and _is_mostly_outside(cells)


def _is_mostly_outside(cells: Sequence[str]) -> bool:
    return len(cells) >= _MIN_ROWS_WITHOUT_TYPED_TAG and 2 * cells.count(OUTSIDE_TAG) >= len(cells)


def _is_index_column(cells: Sequence[str]) -> bool:
    """Return whether all cells, except for a heading, are numbers that differ from the next."""
    return len(cells) > 1 and all(map(_INDEX.fullmatch, cells[1:])) and not _is_repetitive(cells)


def _is_table(columns: Sequence[Sequence[str]], token_column: int) -> bool:
    """Return whether a column holds sentences, or the token column holds ids of sentences."""
    has_prose = any(len(" ".join(c).split()) > _MAX_WORDS_PER_CELL * len(c) for c in columns)
    tokens = columns[token_column]
    return has_prose or _is_repetitive(tokens) or _is_index_column(tokens)


def _is_repetitive(cells: Sequence[str]) -> bool:
    return 2 * sum(cell == next_cell for cell, next_cell in pairwise(cells)) >= len(cells)
