"""Scores pairs of entities for the `arcs` decoder."""

from math import log
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pa_model.config import TrainConfig
from pa_model.inference.network import EncodedWindows
from pa_model.models.supervised.attention import PositionAttention
from pa_model.models.supervised.layers import BiLstm, Dropout, make_length_mask

HEAD_COUNT = 4
FEATURE_SIZE = 32
MAX_BOUNDARY_DISTANCE = 3
"""Pairs are told apart by the sum of the `Boundary` values between them, up to this."""
_BUCKET_EDGES = (1, 2, 3, 4, 5, 7, 10, 15, 23, 35, 55)
_BUCKET_COUNT = 2 * len(_BUCKET_EDGES) + 1
_MAX_SAME_TYPE_COUNT = 3


class MentionTensors(NamedTuple):
    """The entities of a batch, sorted by window and position. Each field is [entities]."""

    windows: Tensor
    starts: Tensor
    ends: Tensor
    types: Tensor


class PairFeatures(NamedTuple):
    """The tensors that all pairs of a batch share."""

    mentions: MentionTensors
    mask: Tensor
    """[windows, words]"""
    head_terms: Tensor
    """[entities, words, attention_size]: each entity's term in the attention, as a head."""
    tail_terms: Tensor
    """[entities, words, attention_size]"""
    values: Tensor
    """[windows, words, hidden_size / 2]"""
    maxima: Tensor
    """[levels, windows, words, hidden_size / 2]: over the 2 ** level values from each word on."""
    head_states: Tensor
    """[entities, hidden_size]"""
    tail_states: Tensor
    """[entities, hidden_size]"""
    type_counts: Tensor
    """[entities, types]: the cumulative number of entities of each type."""
    boundary_sums: Tensor
    """[entities]: the sum of the `Boundary` values up to each entity's start."""


class PairScorer(nn.Module):
    """Position attention with one entity as the query and another as the target, then an MLP."""

    def __init__(
        self, config: TrainConfig, width: int, type_count: int, relation_count: int
    ) -> None:
        super().__init__()
        size = config.hidden_size
        self.dropout = Dropout(config.dropout)
        self.word = nn.Linear(width, size)
        self.word_type = nn.Embedding(type_count + 1, size)
        nn.init.normal_(self.word_type.weight, std=0.3)
        self.context_lstm = BiLstm(size, size // 2)
        self.entity = nn.Linear(3 * size, 2 * size)
        self.entity_type = nn.Embedding(type_count, 2 * size)
        nn.init.normal_(self.entity_type.weight, std=0.3)
        self.value = nn.Linear(size, size // 2)
        self.attention = PositionAttention(
            size, config.attention_size, HEAD_COUNT, config.self_matching
        )
        self.uses_attention = config.position_attention
        self.head_offset = nn.Embedding(_BUCKET_COUNT, config.attention_size)
        self.tail_offset = nn.Embedding(_BUCKET_COUNT, config.attention_size)
        self.word_distance = nn.Embedding(_BUCKET_COUNT, FEATURE_SIZE)
        self.entity_distance = nn.Embedding(_BUCKET_COUNT, FEATURE_SIZE)
        self.same_type_counts = nn.Embedding((_MAX_SAME_TYPE_COUNT + 1) ** 2, FEATURE_SIZE)
        self.hidden = nn.Linear(4 * size + 3 * FEATURE_SIZE, size)
        self.boundary_distance = nn.Embedding.from_pretrained(
            torch.zeros(MAX_BOUNDARY_DISTANCE + 1, size), freeze=False, padding_idx=0
        )
        self.output = nn.Linear(size, relation_count)
        # Most pairs are unrelated. That prior matters with hundreds of labels.
        nn.init.constant_(self.output.bias, -log(4 * relation_count))
        self.bucket_edges = nn.Buffer(torch.tensor(_BUCKET_EDGES), persistent=False)

    def compute_features(self, encoded: EncodedWindows, mentions: MentionTensors) -> PairFeatures:
        windows, starts, ends, types = mentions
        positions = torch.arange(encoded.states.shape[1], device=starts.device)
        is_inside = (starts[:, None] <= positions) & (positions < ends[:, None])
        word_types = starts.new_zeros(encoded.states.shape[:2]).scatter_reduce(
            0, windows[:, None].expand_as(is_inside), is_inside * (types[:, None] + 1), "amax"
        )
        words = self.word(encoded.states) + self.word_type(word_types)
        words = self.dropout(words + self.context_lstm(words, encoded.lengths))
        edges = torch.stack([starts, ends - 1]) + windows * len(positions)
        first, last = _select_rows(words, edges)
        first_total, last_total = _select_rows(words.cumsum(1), edges)
        means = (last_total - first_total + first) / (ends - starts)[:, None]
        entities = self.entity(torch.cat([first, last, means], dim=-1)) + self.entity_type(types)
        head_states, tail_states = entities.chunk(2, dim=-1)

        offsets = self._bucket_distances(
            positions - positions.clamp(starts[:, None], ends[:, None] - 1)
        )
        keys = self.attention.key(words).index_select(0, windows)
        head_terms = keys + self.head_offset(offsets) + self.attention.query(head_states)[:, None]
        tail_terms = self.tail_offset(offsets)
        if self.attention.target is not None:
            tail_terms = tail_terms + self.attention.target(tail_states)[:, None]
        values = self.value(words)
        type_ids = torch.arange(self.entity_type.num_embeddings, device=types.device)
        return PairFeatures(
            mentions,
            make_length_mask(encoded.lengths, len(positions)),
            head_terms,
            tail_terms,
            values,
            _build_sparse_table(values.relu()),
            head_states,
            tail_states,
            (types[:, None] == type_ids).cumsum(0),
            encoded.boundaries.cumsum(1)[windows, starts],
        )

    def forward(self, batch: PairFeatures, heads: Tensor, tails: Tensor) -> Tensor:
        """Indices of entities, each [pairs] -> logits [pairs, relations]"""
        windows, starts, ends, _ = batch.mentions
        windows = windows[heads]
        left, right = torch.minimum(heads, tails), torch.maximum(heads, tails)
        gaps = (starts[right] - ends[left] + 1).clamp(min=0) * (tails - heads).sign()
        head, tail = _select_rows(batch.head_states, heads), _select_rows(batch.tail_states, tails)
        features = [
            head,
            tail,
            head * tail,
            _pool_values(batch.values, windows, self.compute_weights(batch, heads, tails)),
            _query_sparse_table(batch.maxima, windows, ends[left], starts[right]),
            self.word_distance(self._bucket_distances(gaps)),
            self.entity_distance(self._bucket_distances(tails - heads)),
            self.same_type_counts(_count_same_types_between(batch, left, right)),
        ]
        boundary_distances = batch.boundary_sums[right] - batch.boundary_sums[left]
        hidden = self.hidden(torch.cat(features, dim=-1)) + self.boundary_distance(
            boundary_distances.clamp(max=MAX_BOUNDARY_DISTANCE)
        )
        logits: Tensor = self.output(self.dropout(nn.functional.gelu(hidden)))
        return logits

    def compute_weights(self, batch: PairFeatures, heads: Tensor, tails: Tensor) -> Tensor:
        """Return the attention weights: [pairs, HEAD_COUNT, words]"""
        mask = batch.mask[batch.mentions.windows[heads]]
        if not self.uses_attention:
            return (mask / mask.sum(1, keepdim=True))[:, None].expand(-1, HEAD_COUNT, -1)
        sums = batch.head_terms.index_select(0, heads).add_(batch.tail_terms.index_select(0, tails))
        weights: Tensor = self.attention(sums, mask)
        return weights

    def _bucket_distances(self, distances: Tensor) -> Tensor:
        steps = torch.bucketize(distances.abs(), self.bucket_edges, right=True)
        return len(_BUCKET_EDGES) + distances.sign() * steps


def _select_rows(table: Tensor, indices: Tensor) -> Tensor:
    """[..., width], with all but its last dimension flattened -> [*indices.shape, width]"""
    return table.flatten(0, -2).index_select(0, indices.flatten()).view(*indices.shape, -1)


def _pool_values(values: Tensor, windows: Tensor, weights: Tensor) -> Tensor:
    """Return each pair's weighted sum over its window's values, in one call: [pairs, width]"""
    _, word_count, width = values.shape
    offsets = torch.arange(word_count * HEAD_COUNT, device=windows.device).view(-1, HEAD_COUNT).T
    indices = windows[:, None, None] * offsets.numel() + offsets
    return nn.functional.embedding_bag(
        indices.reshape(-1, word_count),
        values.view(-1, width // HEAD_COUNT),
        mode="sum",
        per_sample_weights=weights.reshape(-1, word_count),
    ).view(-1, width)


def _build_sparse_table(values: Tensor) -> Tensor:
    """Return a sparse table, from which the maximum over any range takes two lookups."""
    levels = [values]
    for level in range(values.shape[1].bit_length() - 1):
        levels.append(torch.maximum(levels[-1], levels[-1].roll(-(2**level), dims=1)))
    return torch.stack(levels)


def _query_sparse_table(maxima: Tensor, windows: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """Return the maximum over each range, or zeros for an empty one: [ranges, width]"""
    _, window_count, word_count, _ = maxima.shape
    is_nonempty = starts < ends
    starts, ends = starts * is_nonempty, ends.where(is_nonempty, 1)
    levels = (ends - starts).float().frexp().exponent.long() - 1
    offsets = (levels * window_count + windows) * word_count
    first, last = _select_rows(maxima, offsets + torch.stack([starts, ends - 2**levels]))
    return torch.maximum(first, last) * is_nonempty[:, None]


def _count_same_types_between(batch: PairFeatures, left: Tensor, right: Tensor) -> Tensor:
    """Return how many entities between the two have the type of each, as one id: [pairs]"""
    between = batch.type_counts[torch.maximum(right - 1, left)] - batch.type_counts[left]
    types = batch.mentions.types[torch.stack([left, right], dim=1)]
    left_counts, right_counts = between.gather(1, types).clamp(max=_MAX_SAME_TYPE_COUNT).unbind(1)
    return left_counts * (_MAX_SAME_TYPE_COUNT + 1) + right_counts
