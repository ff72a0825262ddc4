"""The default decoder: CRF rows find the entities, then each pair of them is scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pa_model.config import TrainConfig
from pa_model.inference.network import DecodedEntities, EncodedWindows
from pa_model.inference.runtime import Runtime
from pa_model.inference.tables import FloatArray, RelationTable, SpanTable
from pa_model.models.supervised.crf import Crf, TagDistribution, read_best_paths
from pa_model.models.supervised.decoder import Decoder, collate_masked_words
from pa_model.models.supervised.layers import Dropout, pad_lists
from pa_model.models.supervised.pair_scorer import MentionTensors, PairScorer
from pa_model.models.supervised.tags import OUTSIDE, count_tags, encode_tags
from pa_model.schema import Schema
from pa_model.text.examples import Example, assign_layers
from pa_model.text.windows import IntArray

MIN_CANDIDATE_PROBABILITY = 0.02
"""Less probable relations are not passed on to calibration."""
MAX_NEGATIVE_PAIRS = 96
"""The number of a window's unrelated pairs that a training step samples."""


class ArcsTargets(NamedTuple):
    tags: Tensor
    """[windows * layers, words]"""
    masked_words: Tensor | None
    """[windows * layers, words]"""
    mentions: MentionTensors
    pairs: Tensor
    """[pairs, 2]"""
    relation_targets: Tensor
    """[pairs, relations]"""
    relation_weights: Tensor
    """[pairs, relations]"""


class _PairInputs(NamedTuple):
    window_indices: Tensor
    mentions: MentionTensors
    pairs: Tensor


class ArcsDecoder(Decoder):
    def __init__(self, config: TrainConfig, schema: Schema, width: int) -> None:
        super().__init__(schema)
        label_count = len(schema.entity_labels)
        self.dropout = Dropout(config.dropout)
        self.hidden = nn.Linear(width, config.hidden_size)
        emissions = [
            nn.Linear(config.hidden_size, count_tags(label_count)) for _ in range(schema.layers)
        ]
        for emission in emissions:
            nn.init.constant_(emission.bias[OUTSIDE], 3.0)
        self.emissions = nn.ModuleList(emissions)
        self.crf = Crf(label_count)
        self.pair_scorer = PairScorer(
            config, width, label_count + 1, max(1, len(schema.relation_labels))
        )
        self._relatable_types = np.asarray(self.signature_mask.any(-1))

    def collate_targets(self, examples: Sequence[Example], padded_length: int) -> ArcsTargets:
        mentions = [
            (window, start, end, self.schema.type_ids[label])
            for window, example in enumerate(examples)
            for start, end, label in example.spans
        ]
        offsets = accumulate((len(example.spans) for example in examples), initial=0)
        samples = map(self._sample_pairs, examples, offsets)
        pairs, targets, weights = map(np.concatenate, zip(*samples, strict=True))
        masked_rows = [e.masked_words for e in examples for _ in range(self.schema.layers)]
        return ArcsTargets(
            pad_lists([row for e in examples for row in self._encode_rows(e)], padded_length),
            collate_masked_words(masked_rows, padded_length),
            MentionTensors(*torch.tensor(mentions, dtype=torch.long).view(-1, 4).T.contiguous()),
            torch.from_numpy(pairs),
            torch.from_numpy(targets).float(),
            torch.from_numpy(weights).float(),
        )

    def compute_loss(
        self, encoded: EncodedWindows, targets: ArcsTargets, runtime: Runtime
    ) -> Tensor:
        encoded = encoded._replace(states=self.dropout(encoded.states))
        distribution = self._build_distribution(encoded, runtime)
        loss = (
            -distribution.compute_log_likelihood(targets.tags, targets.masked_words).sum().float()
        )
        if not len(targets.pairs):
            return loss
        features = self.pair_scorer.compute_features(encoded, targets.mentions)
        return loss + nn.functional.binary_cross_entropy_with_logits(
            self.pair_scorer(features, *targets.pairs.unbind(1)),
            targets.relation_targets,
            targets.relation_weights,
            reduction="sum",
        )

    def decode_entities(
        self, encoded: EncodedWindows, runtime: Runtime
    ) -> Callable[[], DecodedEntities]:
        paths = self._build_distribution(encoded, runtime).decode_best_paths()

        def read_entities() -> DecodedEntities:
            segments, losses = read_best_paths(paths)
            layer_count = self.schema.layers
            spans = replace(
                segments, owners=segments.owners // layer_count, labels=segments.labels + 1
            )
            return DecodedEntities(spans, losses.reshape(-1, layer_count).sum(1), {})

        return read_entities

    def score_pairs(
        self,
        encoded: EncodedWindows,
        mentions: SpanTable,
        pairs: IntArray,
        decoded: DecodedEntities | None,
        runtime: Runtime,
    ) -> RelationTable:
        encoded, inputs = _select_windows_with_pairs(encoded, mentions, pairs, runtime)
        features = self.pair_scorer.compute_features(encoded, inputs.mentions)
        chunk_size = max(1, runtime.max_pair_cells // encoded.states.shape[1])
        tables = []
        for start in range(0, len(pairs), chunk_size):
            chunk = slice(start, start + chunk_size)
            logits = self.pair_scorer(features, *inputs.pairs[chunk].unbind(1))
            heads, tails = pairs[chunk].T
            is_allowed = self.signature_mask[mentions.labels[heads], mentions.labels[tails]]
            scores = logits.double().sigmoid().cpu().numpy()
            rows, labels = np.nonzero(is_allowed & (scores >= MIN_CANDIDATE_PROBABILITY))
            tables.append(RelationTable(heads[rows], tails[rows], labels, scores[rows, labels]))
        return RelationTable.concatenate(tables)

    def compute_attention(
        self, encoded: EncodedWindows, mentions: SpanTable, head: int, tail: int, runtime: Runtime
    ) -> Tensor:
        pairs = np.array([[head, tail]])
        encoded, inputs = _select_windows_with_pairs(encoded, mentions, pairs, runtime)
        features = self.pair_scorer.compute_features(encoded, inputs.mentions)
        return self.pair_scorer.compute_weights(features, *inputs.pairs.unbind(1))[0].mean(0)

    def _build_distribution(self, encoded: EncodedWindows, runtime: Runtime) -> TagDistribution:
        """Return one CRF row for each window and layer of nesting."""
        hidden = self.dropout(nn.functional.gelu(self.hidden(encoded.states)))
        emissions = torch.stack([emission(hidden) for emission in self.emissions], dim=1)
        emissions = self.crf.forbid_continuations(emissions, encoded.inside_forbidden[:, None])
        lengths = encoded.lengths[:, None].expand(emissions.shape[:2]).flatten()
        distribution: TagDistribution = self.crf(
            emissions.flatten(0, 1), lengths, runtime.use_parallel_scan
        )
        return distribution

    def _encode_rows(self, example: Example) -> list[list[int]]:
        layers = assign_layers(example.spans) + [[]] * self.schema.layers
        return [
            encode_tags(
                [(start, end, self.schema.type_ids[label] - 1) for start, end, label in layer],
                len(example.tokens),
            )
            for layer in layers[: self.schema.layers]
        ]

    def _sample_pairs(
        self, example: Example, offset: int
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return the pairs to train on, [pairs, 2], with targets and weights, [pairs, relations]"""
        types = np.array([self.schema.type_ids[span.label] for span in example.spans], dtype=int)
        is_negative = self._relatable_types[types][:, types] & example.has_relation_annotations
        if not self.schema.self_relations:
            np.fill_diagonal(is_negative, False)
        positives: dict[tuple[int, int], list[int]] = {}
        for head, tail, label in example.relations:
            is_negative[head, tail] = False
            if label is not None:
                positives.setdefault((head, tail), []).append(self.schema.relation_ids[label])
        negatives = np.argwhere(is_negative)
        sampled = np.random.default_rng(example.seed).permutation(negatives)[:MAX_NEGATIVE_PAIRS]
        pairs = np.concatenate([np.array(list(positives), dtype=int).reshape(-1, 2), sampled])
        targets = np.zeros((len(pairs), len(self.schema.relation_labels)))
        for row, labels in zip(targets, positives.values(), strict=False):
            row[labels] = 1
        weights = self.signature_mask[types[pairs[:, 0]], types[pairs[:, 1]]].astype(float)
        weights[len(positives) :] *= len(negatives) / max(1, len(sampled))
        return pairs + offset, targets, weights


def _select_windows_with_pairs(
    encoded: EncodedWindows, mentions: SpanTable, pairs: IntArray, runtime: Runtime
) -> tuple[EncodedWindows, _PairInputs]:
    """Drop the windows that have no pair to score, of which most texts have many."""
    has_pairs = np.bincount(mentions.owners[pairs[:, 0]], minlength=len(encoded.lengths)) > 0
    is_selected = has_pairs[mentions.owners]
    selected = mentions[is_selected]
    windows = (has_pairs.cumsum() - 1)[selected.owners]
    columns = (windows, selected.starts, selected.ends, selected.labels)
    inputs = runtime.copy_to_device(
        _PairInputs(
            torch.from_numpy(np.flatnonzero(has_pairs)),
            MentionTensors(*map(torch.from_numpy, columns)),
            torch.from_numpy((is_selected.cumsum() - 1)[pairs]),
        )
    )
    return EncodedWindows(*(t.index_select(0, inputs.window_indices) for t in encoded)), inputs
