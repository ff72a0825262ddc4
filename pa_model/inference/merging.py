"""Merges the entities of overlapping windows into one list for each document."""

from dataclasses import replace

import numpy as np

from pa_model.inference.tables import BoolArray, DocumentGroup, SpanTable
from pa_model.text.windows import IntArray, find_best_windows


def merge_entities(group: DocumentGroup, spans: SpanTable, allow_nesting: bool) -> SpanTable:
    """Return the predicted and given entities, owned by documents and in the output's order.

    `spans` are owned by windows and have group coordinates. A span counts only in the window that
    gives it the most context.
    """
    spans = spans[find_best_windows(group.windows, spans.starts, spans.ends) == spans.owners]
    spans = spans[np.lexsort((-spans.scores, spans.labels, spans.ends, spans.starts))]
    # Several CRF layers can tag the same span.
    keys = np.stack([spans.starts, spans.ends, spans.labels])
    spans = spans[np.diff(keys, prepend=-1).any(axis=0)]
    spans = spans[~_find_conflicts(group.windows, spans, allow_nesting)]
    predicted = replace(spans, owners=group.window_documents[spans.owners])
    if not len(group.given_entities):
        return predicted
    entities = SpanTable.concatenate([predicted, group.given_entities])
    return entities[np.argsort(entities.owners, kind="stable")]


def _find_conflicts(windows: IntArray, spans: SpanTable, allow_nesting: bool) -> BoolArray:
    """Return which spans overlap a more probable span of another window: [spans]"""
    overlapping_window_counts = np.searchsorted(windows[:, 0], spans.ends) - np.searchsorted(
        windows[:, 1], spans.starts, side="right"
    )
    candidates = np.flatnonzero(overlapping_window_counts > 1)
    has_conflict = np.zeros(len(spans), dtype=bool)
    accepted_by_word: dict[int, list[tuple[int, int, int]]] = {}
    for index in candidates[np.argsort(-spans.scores[candidates], kind="stable")]:
        window, start, end = spans.owners[index], int(spans.starts[index]), int(spans.ends[index])
        has_conflict[index] = any(
            other_window != window
            and not (allow_nesting and (start - other_start) * (end - other_end) <= 0)
            for word in range(start, end)
            for other_window, other_start, other_end in accepted_by_word.get(word, ())
        )
        if not has_conflict[index]:
            for word in range(start, end):
                accepted_by_word.setdefault(word, []).append((window, start, end))
    return has_conflict
