"""The paper's decoder: one CRF row for each query position (Dai et al. 2019, eq. 3 to 9)."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pa_model.config import TrainConfig
from pa_model.inference.network import DecodedEntities, EncodedWindows
from pa_model.inference.runtime import Runtime
from pa_model.inference.tables import FloatArray, RelationTable, SpanTable, expand_ranges
from pa_model.models.supervised.crf import Crf, TagDistribution, read_best_paths
from pa_model.models.supervised.decoder import Decoder, collate_masked_words
from pa_model.models.supervised.layers import Dropout, make_length_mask, pad_lists
from pa_model.models.supervised.pruning import PruningMargins, compact_rows, find_likely_positions
from pa_model.models.supervised.row_scorer import RowScorer, RowTerms
from pa_model.models.supervised.tags import OUTSIDE, count_tags, encode_tags
from pa_model.schema import Schema
from pa_model.text.examples import Example
from pa_model.text.windows import IntArray

EMPTY_ROW_RATE = 0.1
"""The fraction of all-O rows that training samples."""
MAX_CHUNK_TAGS = 2**13
"""The maximum product of rows and tags that is decoded in one call."""

Query = tuple[int, int]
"""A window of the batch, and a position in it."""


class RowsTargets(NamedTuple):
    queries: list[Query]
    tags: Tensor
    """[queries, words]"""
    masked_words: Tensor | None
    """[queries, words]"""


class RowsDecoder(Decoder):
    def __init__(self, config: TrainConfig, schema: Schema, width: int) -> None:
        super().__init__(schema)
        self.label_ids = {label: index for index, label in enumerate(schema.labels)}
        self.dropout = Dropout(config.dropout)
        self.scorer = RowScorer(config, width, count_tags(len(schema.labels)))
        self.crf = Crf(len(schema.labels))
        self.margins = PruningMargins()
        self._is_entity = np.array([kind == "entity" for kind, _ in schema.labels])
        # For each CRF label, its type id or its relation id.
        self._schema_ids = np.where(
            self._is_entity, self._is_entity.cumsum(), (~self._is_entity).cumsum() - 1
        )

    def encode_rows(self, example: Example) -> dict[int, list[int]]:
        """Return the tags of each query position where an entity starts. Other rows are all O.

        A row holds one entity, the longest, and the tails that overlap nothing else in it.
        """
        longest = {span.start: index for index, span in enumerate(example.spans)}
        rows = {}
        for position, index in longest.items():
            start, end, label = example.spans[index]
            segments = [(start, end, self.label_ids["entity", label])] + [
                (*example.spans[relation.tail][:2], self.label_ids["relation", relation.label])
                for relation in example.relations
                if relation.head == index and relation.label is not None
            ]
            rows[position] = encode_tags(segments, len(example.tokens))
        return rows

    def collate_targets(self, examples: Sequence[Example], padded_length: int) -> RowsTargets:
        queries, tags, masked_rows = [], [], []
        for window, example in enumerate(examples):
            gold, rng = self.encode_rows(example), random.Random(example.seed)
            for position in range(len(example.tokens)):
                if position in gold or (
                    position not in example.masked_words and rng.random() < EMPTY_ROW_RATE
                ):
                    row = gold.get(position, [OUTSIDE] * len(example.tokens))
                    queries.append((window, position))
                    tags.append(row)
                    unknown = _find_unknown_tails(example, position) if position in gold else []
                    masked_rows.append([word for word in unknown if row[word] == OUTSIDE])
        length = max(map(len, tags), default=0)
        return RowsTargets(
            queries, pad_lists(tags, length), collate_masked_words(masked_rows, length)
        )

    def compute_loss(
        self, encoded: EncodedWindows, targets: RowsTargets, runtime: Runtime
    ) -> Tensor:
        if not targets.queries:
            return 0 * encoded.states.sum()
        terms = self._compute_terms(encoded._replace(states=self.dropout(encoded.states)))
        distribution = self.build_distribution(
            terms, encoded.lengths, encoded.lengths, targets.queries
        )
        return (
            -distribution.compute_log_likelihood(targets.tags, targets.masked_words).sum().float()
        )

    def decode_entities(
        self, encoded: EncodedWindows, runtime: Runtime
    ) -> Callable[[], DecodedEntities]:
        terms = self._compute_terms(encoded)
        mask = make_length_mask(encoded.lengths, encoded.states.shape[1])
        entity_labels = np.flatnonzero(self._is_entity).tolist()
        is_start, is_target = find_likely_positions(
            self.scorer, terms, mask, entity_labels, self.margins
        )
        queries = is_start.nonzero().cpu().numpy()
        segments, losses = self.decode_rows(terms, encoded.lengths, queries, is_target)
        windows, positions = queries[segments.owners].T
        spans = replace(segments, owners=windows, labels=self._schema_ids[segments.labels])
        decoded = DecodedEntities(
            spans[self._is_entity[segments.labels] & (segments.starts == positions)],
            np.asarray(np.bincount(queries[:, 0], losses, len(mask)), float),
            self._group_tails(segments, queries),
        )
        return lambda: decoded

    def score_pairs(
        self,
        encoded: EncodedWindows,
        mentions: SpanTable,
        pairs: IntArray,
        decoded: DecodedEntities | None,
        runtime: Runtime,
    ) -> RelationTable:
        spans = np.stack([mentions.owners, mentions.starts, mentions.ends], axis=1).tolist()
        heads = {(window, start): index for index, (window, start, _) in enumerate(spans)}
        tails = {tuple(span): index for index, span in enumerate(spans)}
        rows = decoded.query_tails if decoded else {}
        if missing := [query for query in heads if query not in rows]:
            owners, words = expand_ranges(mentions.starts, mentions.ends)
            is_target = encoded.states.new_zeros(encoded.states.shape[:2], dtype=torch.bool)
            is_target[mentions.owners[owners], words] = True
            terms, queries = self._compute_terms(encoded), np.array(missing)
            segments, _ = self.decode_rows(terms, encoded.lengths, queries, is_target)
            rows = {**rows, **self._group_tails(segments, queries)}
        candidates = set(map(tuple, pairs.tolist()))
        relations = [
            (head, tail, label, score)
            for (window, position), head in heads.items()
            for start, end, label, score in rows[window, position]
            if (tail := tails.get((window, start, end), head)) != head
            and (head, tail) in candidates
            and self.signature_mask[mentions.labels[head], mentions.labels[tail], label]
        ]
        columns = np.array(relations).reshape(-1, 4).T
        head_indices, tail_indices, labels = columns[:3].astype(int)
        return RelationTable(head_indices, tail_indices, labels, columns[3])

    def compute_attention(
        self, encoded: EncodedWindows, mentions: SpanTable, head: int, tail: int, runtime: Runtime
    ) -> Tensor:
        terms = self.scorer.compute_terms(encoded.states[0, : int(encoded.lengths[0])])
        query = torch.tensor([mentions.starts[head]], device=runtime.device)
        weights = self.scorer.compute_weights(terms, query)[0]
        return weights.expand(weights.shape[1], -1)[mentions.starts[tail]]

    def build_distribution(
        self, terms: RowTerms, lengths: Tensor, row_lengths: Tensor, queries: Sequence[Query]
    ) -> TagDistribution:
        """Return the queries' rows. Attention is cubic, so it runs for each window unpadded."""
        word_counts, target_counts = lengths.tolist(), row_lengths.tolist()
        windows, positions = torch.tensor(queries, device=lengths.device).unbind(1)
        counts = Counter(window for window, _ in queries)
        max_length = max(target_counts[window] for window in counts)
        rows = []
        for window, chunk in zip(counts, positions.split(list(counts.values())), strict=True):
            window_terms = terms.select_window(window, word_counts[window], target_counts[window])
            padding = (0, 0, 0, max_length - target_counts[window])
            rows.append(nn.functional.pad(self.scorer(window_terms, chunk), padding))
        distribution: TagDistribution = self.crf(torch.cat(rows), row_lengths[windows])
        return distribution

    def decode_rows(
        self, terms: RowTerms, lengths: Tensor, queries: IntArray, is_target: Tensor
    ) -> tuple[SpanTable, FloatArray]:
        """Return the segments, owned by `queries` [queries, 2], and each row's loss.

        Only words where `is_target` [windows, words] may have a tag other than O.
        """
        compact = compact_rows(terms, make_length_mask(lengths, is_target.shape[1]), is_target)
        # Rows of similar length share a chunk, which saves padding.
        order = np.argsort(-compact.lengths.cpu().numpy()[queries[:, 0]], kind="stable")
        chunk_size = max(1, MAX_CHUNK_TAGS // terms.word.shape[-1])
        tables, losses = [], np.zeros(len(queries))
        for start in range(0, len(queries), chunk_size):
            chunk = order[start : start + chunk_size]
            distribution = self.build_distribution(
                compact.terms, lengths, compact.lengths, queries[chunk].tolist()
            )
            segments, losses[chunk] = read_best_paths(distribution.decode_best_paths())
            tables.append(replace(segments, owners=chunk[segments.owners]))
        segments = SpanTable.concatenate(tables)
        positions, windows = compact.positions.cpu().numpy(), queries[segments.owners, 0]
        starts, lasts = positions[windows, [segments.starts, segments.ends - 1]]
        return replace(segments, starts=starts, ends=lasts + 1), losses

    def _compute_terms(self, encoded: EncodedWindows) -> RowTerms:
        terms = self.scorer.compute_terms(encoded.states)
        return terms._replace(
            word=self.crf.forbid_continuations(terms.word, encoded.inside_forbidden)
        )

    def _group_tails(
        self, segments: SpanTable, queries: IntArray
    ) -> dict[Query, list[tuple[int, int, int, float]]]:
        tails = segments[~self._is_entity[segments.labels]]
        columns = (tails.starts, tails.ends, self._schema_ids[tails.labels], tails.scores)
        rows: list[list[tuple[int, int, int, float]]] = [[] for _ in queries]
        for owner, tail in zip(tails.owners, zip(*columns, strict=True), strict=True):
            rows[owner].append(tail)
        return dict(zip(map(tuple, queries.tolist()), rows, strict=True))


def _find_unknown_tails(example: Example, position: int) -> list[int]:
    """Return the words whose tags are unknown in the row of the entity at `position`."""
    spans = example.spans
    if example.has_relation_annotations:
        spans = [
            spans[tail]
            for head, tail, label in example.relations
            if label is None and spans[head].start == position
        ]
    return [*example.masked_words, *(word for s in spans for word in range(s.start, s.end))]
