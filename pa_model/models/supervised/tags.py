"""BIES tags. Tag 0 is O, and label `n` has the four tags from `1 + 4 * n`."""

from collections.abc import Iterable

from pa_model.text.windows import IntArray

OUTSIDE = 0
BEGIN, INSIDE, END, SINGLE = range(4)


def count_tags(label_count: int) -> int:
    return 1 + 4 * label_count


def encode_tags(segments: Iterable[tuple[int, int, int]], length: int) -> list[int]:
    """Return the tags of (start, end, label) segments, omitting any that overlaps an earlier."""
    tags = [OUTSIDE] * length
    for start, end, label in segments:
        if not any(tags[start:end]):
            parts = [SINGLE] if end - start == 1 else [BEGIN, *[INSIDE] * (end - start - 2), END]
            tags[start:end] = [count_tags(label) + part for part in parts]
    return tags


def decode_tags(tags: IntArray) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Well-formed tags [rows, words] -> each segment's row, start, end and label: [segments]"""
    labels, parts = divmod(tags - 1, 4)
    is_single = (parts == SINGLE) & (tags != OUTSIDE)
    rows, starts = (is_single | (parts == BEGIN)).nonzero()
    _, lasts = (is_single | (parts == END)).nonzero()
    return rows, starts, lasts + 1, labels[rows, starts]
