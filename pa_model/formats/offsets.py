"""Validates offsets against the text stored with them, and converts them to code points."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

SEARCH_RADIUS = 200
# Tools collapse whitespace in the stored text, and Label Studio stores a newline as backslash-n.
_WHITESPACE = re.compile(r"\s+|\\n")
_UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)


class OffsetMapping(NamedTuple):
    """A convention for counting offsets, and the code point offset of each of its offsets."""

    description: str
    code_points: dict[int, int]


def matches_stored_text(text: str, start: int, end: int, stored_text: str) -> bool:
    """Return whether `text[start:end]` equals `stored_text`, ignoring whitespace."""
    actual = text[start:end] if start >= 0 else ""
    return actual == stored_text or _WHITESPACE.sub("", actual) == _WHITESPACE.sub("", stored_text)


def infer_offset_mapping(text: str, spans: Sequence[tuple[int, int, str]]) -> OffsetMapping | None:
    """Return the mapping that matches the most (start, end, stored text), if it beats identity."""
    best_mapping, best_count = None, sum(matches_stored_text(text, *span) for span in spans)
    if best_count == len(spans):
        return None
    for mapping in _generate_mappings(text):
        offsets = mapping.code_points
        match_count = sum(
            matches_stored_text(text, offsets[start], offsets[end], stored_text)
            for start, end, stored_text in spans
            if start in offsets and end in offsets
        )
        if match_count > best_count:
            best_mapping, best_count = mapping, match_count
    return best_mapping


def build_utf16_mapping(text: str) -> OffsetMapping:
    return _build_mapping("in UTF-16 units", (1 + (character > "\uffff") for character in text))


def splits_word(text: str, offset: int) -> bool:
    """Return whether `offset` is inside a word of a script that separates words with spaces."""
    neighbors = text[max(offset - 1, 0) : offset + 1]
    is_word = all(c.isalnum() or unicodedata.category(c)[0] == "M" for c in neighbors)
    return len(neighbors) == 2 and is_word and not _UNSPACED_SCRIPTS.search(neighbors)


def is_on_word_boundaries(text: str, start: int, end: int) -> bool:
    """Return whether the range is within `text`, is not blank, and splits no word."""
    is_valid = 0 <= start < end <= len(text) and not text[start:end].isspace()
    return is_valid and not splits_word(text, start) and not splits_word(text, end)


def find_nearest_occurrence(text: str, start: int, stored_text: str) -> int | None:
    """Return the offset of `stored_text` that is closest to `start`, within `SEARCH_RADIUS`."""
    start = min(max(start, 0), len(text))
    before = text.rfind(stored_text, max(start - SEARCH_RADIUS, 0), start + len(stored_text))
    after = text.find(stored_text, start, start + SEARCH_RADIUS + len(stored_text))
    offsets = (offset for offset in (before, after) if offset >= 0)
    return min(offsets, key=lambda offset: abs(offset - start), default=None)


def _generate_mappings(text: str) -> Iterator[OffsetMapping]:
    yield build_utf16_mapping(text)
    yield _build_mapping("in bytes", (len(c.encode(errors="replace")) for c in text))
    crlf_widths = (int(i == 0 or text[i - 1 : i + 1] != "\r\n") for i in range(len(text)))
    yield _build_mapping("with CRLF as one character", crlf_widths)
    yield _build_mapping("with LF as two characters", (1 + (c == "\n") for c in text))
    one_based = {offset + 1: offset for offset in range(len(text) + 1)}
    yield OffsetMapping("from 1 or from a byte order mark", one_based)


def _build_mapping(description: str, character_widths: Iterable[int]) -> OffsetMapping:
    offsets = accumulate(character_widths, initial=0)
    return OffsetMapping(description, {offset: index for index, offset in enumerate(offsets)})
