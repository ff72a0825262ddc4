"""Cuts a text into windows, the ranges of words that are encoded together."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]

NO_WINDOW = -1


class Window(NamedTuple):
    """A range of words, end exclusive."""

    start: int
    end: int


def cut_windows(boundaries: Sequence[int], size: int, max_boundary: int) -> list[Window]:
    """Return windows of at most `size` words that cover the text.

    No window contains a boundary above `max_boundary`. A longer segment gets overlapping
    windows, which start and end between sentences where possible.
    """
    cuts = [index for index, boundary in enumerate(boundaries) if boundary > max_boundary]
    segments = pairwise([0, *cuts, len(boundaries)] if boundaries else [])
    return [window for segment in segments for window in _cut_segment(boundaries, *segment, size)]


def find_best_windows(windows: IntArray, starts: IntArray, ends: IntArray) -> IntArray:
    """Return for each range of words the window that contains it with the most context.

    `windows` is [windows, 2]. `starts`, `ends` and the result are [ranges]. A range that no window
    contains gets `NO_WINDOW`.
    """
    first = np.searchsorted(windows[:, 1], ends)
    stop = np.searchsorted(windows[:, 0], starts, side="right")
    best, best_context = np.full((2, len(starts)), NO_WINDOW)
    for offset in range((stop - first).max(initial=0)):
        candidates = np.minimum(first + offset, len(windows) - 1)
        context = np.minimum(starts - windows[candidates, 0], windows[candidates, 1] - ends)
        is_better = context > best_context
        best[is_better], best_context[is_better] = candidates[is_better], context[is_better]
    return np.asarray(best)


def _cut_segment(boundaries: Sequence[int], start: int, stop: int, size: int) -> Iterator[Window]:
    while start + size < stop:
        sentence_end = _find_last_boundary(boundaries, start + size * 2 // 3, start + size)
        end = sentence_end or start + size
        yield Window(start, end)
        # A cut inside a sentence separates more related words, so it gets more overlap.
        latest_start = end - (size // 8 if sentence_end else size // 3)
        start = _find_last_boundary(boundaries, end - size // 2, latest_start) or latest_start
    yield Window(start, stop)


def _find_last_boundary(boundaries: Sequence[int], after: int, last: int) -> int | None:
    return next((index for index in range(last, after, -1) if boundaries[index]), None)
