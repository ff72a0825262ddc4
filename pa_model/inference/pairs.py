"""Generates the pairs of entities to score, and merges the scored relations."""

from collections.abc import Collection

import numpy as np

from pa_model.inference.tables import DocumentGroup, RelationTable, SpanTable, expand_ranges
from pa_model.schema import Schema
from pa_model.text.segmentation import Segmentation
from pa_model.text.sentences import Boundary
from pa_model.text.windows import IntArray, find_best_windows


class PairGenerator:
    """Assigns each candidate pair of a group to the window that gives it the most context."""

    def __init__(
        self, group: DocumentGroup, entities: SpanTable, schema: Schema, segmentation: Segmentation
    ) -> None:
        self._windows, self._entities = group.windows, entities
        self._self_relations = schema.self_relations
        self._relatable_types = schema.build_signature_mask().any(axis=-1)
        order = np.lexsort((entities.labels, entities.ends, entities.starts))
        self._order = order[(entities.starts < entities.ends)[order]]
        self._sorted_starts = entities.starts[self._order]
        self._sentence_indices = (group.boundaries > Boundary.NONE).cumsum()
        self._segment_indices = (group.boundaries > segmentation.max_relation_boundary).cumsum()
        self._max_distance = segmentation.max_sentence_distance

    def find_mentions(self, window_indices: IntArray) -> tuple[SpanTable, IntArray]:
        """Return the entities inside each window, and their indices in the entity table.

        The spans are owned by positions in `window_indices`, and have window coordinates.
        """
        starts, ends = self._windows[window_indices].T
        owners, ranks = expand_ranges(*np.searchsorted(self._sorted_starts, [starts, ends]))
        is_inside = self._entities.ends[self._order[ranks]] <= ends[owners]
        owners, indices = owners[is_inside], self._order[ranks[is_inside]]
        spans, offsets = self._entities[indices], starts[owners]
        local_ranges = (spans.starts - offsets, spans.ends - offsets)
        return SpanTable(owners, *local_ranges, spans.labels, spans.scores), indices

    def generate_pairs(self, window_indices: IntArray, mentions: SpanTable) -> IntArray:
        """Return the heads and tails to score, as indices into `mentions`: [pairs, 2]"""
        owners = mentions.owners
        pairs = np.stack(expand_ranges(*np.searchsorted(owners, [owners, owners + 1])), axis=1)
        heads, tails = pairs.T
        is_relatable = self._relatable_types[mentions.labels[heads], mentions.labels[tails]]
        pairs = pairs[is_relatable & (self._self_relations | (heads != tails))]

        windows = window_indices[owners[pairs[:, 0]]]
        offsets = self._windows[windows, 0]
        first, second = np.sort(mentions.starts[pairs], axis=1).T + offsets
        ends = mentions.ends[pairs].max(axis=1) + offsets
        is_candidate = find_best_windows(self._windows, first, ends) == windows
        is_candidate &= self._segment_indices[first] == self._segment_indices[second]
        if self._max_distance is not None:
            distances = self._sentence_indices[second] - self._sentence_indices[first]
            is_candidate &= distances <= self._max_distance
        return np.asarray(pairs[is_candidate])


def merge_relations(
    relations: RelationTable, schema: Schema, symmetric_labels: Collection[str]
) -> RelationTable:
    """Sort by head, tail and label, and average the two directions of a symmetric relation."""
    is_symmetric = np.array([label in symmetric_labels for label in schema.relation_labels], bool)
    is_averaged = is_symmetric[relations.labels] & (relations.heads != relations.tails)
    is_swapped = is_averaged & (relations.heads > relations.tails)
    heads = np.where(is_swapped, relations.tails, relations.heads)
    tails = np.where(is_swapped, relations.heads, relations.tails)
    order = np.lexsort((relations.labels, tails, heads))
    keys = np.stack([heads, tails, relations.labels])[:, order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
    scores = np.add.reduceat((relations.scores / (1 + is_averaged))[order], firsts)
    heads, tails, labels = keys[:, firsts]
    return RelationTable(heads, tails, labels, scores)
