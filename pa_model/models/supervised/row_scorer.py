"""Scores the tags of the `rows` decoder: eq. 3 to 5 of Dai et al. (2019)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pa_model.config import TrainConfig
from pa_model.models.supervised.attention import PositionAttention

MAX_CHUNK_CELLS = 2**19
"""The maximum number of attention cells in one call, unless one row needs more."""


class RowTerms(NamedTuple):
    """Each word's terms in the equations. Projecting before pooling saves most of the products."""

    word: Tensor
    """[..., targets, tags]: eq. 5's product with h_t. Unless pruned, every word is a target."""
    context: Tensor
    """[..., words, tags]: its product with a word that c_t pools."""
    key: Tensor
    """[..., words, attention_size], like `query`. A term that is ablated has no width."""
    query: Tensor
    target: Tensor
    """[..., targets, attention_size]"""

    def select_window(self, index: int, word_count: int, target_count: int) -> "RowTerms":
        sizes = (target_count, word_count, word_count, word_count, target_count)
        return RowTerms(*(term[index, :size] for term, size in zip(self, sizes, strict=True)))


class RowScorer(nn.Module):
    def __init__(self, config: TrainConfig, width: int, tag_count: int) -> None:
        super().__init__()
        self.attention = None
        if config.position_attention:
            self.attention = PositionAttention(
                width, config.attention_size, 1, config.self_matching
            )
            # Where tanh is nearly linear the softmax cancels the query, so it must start outside.
            for weight in self.attention.parameters():
                nn.init.normal_(weight, std=3 / weight.shape[1] ** 0.5)
        self.from_word = nn.Linear(width, tag_count)
        self.from_context = nn.Linear(width, tag_count, bias=False)

    def compute_terms(self, states: Tensor) -> RowTerms:
        """`states` is [..., words, width]."""
        key = query = target = states[..., :0]
        if self.attention is not None:
            key, query = self.attention.key(states), self.attention.query(states)
            if self.attention.target is not None:
                target = self.attention.target(states)
        return RowTerms(self.from_word(states), self.from_context(states), key, query, target)

    def forward(self, terms: RowTerms, positions: Tensor) -> Tensor:
        """Eq. 3 and 5 for one window: [queries] -> [queries, targets, tags]"""
        return terms.word + self.compute_weights(terms, positions) @ terms.context

    def compute_weights(self, terms: RowTerms, positions: Tensor) -> Tensor:
        """Eq. 4 for one window: [queries] -> [queries, targets, words]"""
        if self.attention is None:
            # The paper's ablation, in which the query's own vector stands in for the context.
            return nn.functional.one_hot(positions, len(terms.key))[:, None].to(terms.word.dtype)
        shared = terms.key[None]
        if self.attention.target is not None:
            shared = shared + terms.target[:, None]
        chunks = terms.query[positions, None, None].split(max(1, MAX_CHUNK_CELLS // shared.numel()))
        return torch.cat([self.attention(shared + chunk) for chunk in chunks])[:, :, 0]

    def score_single_queries(self, terms: RowTerms, queries: Tensor, mask: Tensor) -> Tensor:
        """Each word's scores in the row of one query: [windows, words] -> [windows, words, tags]"""
        indices = (torch.arange(len(mask), device=mask.device)[:, None], queries)
        if self.attention is None:
            return terms.word + terms.context[indices]
        query_terms = (
            terms.query[indices]
            if self.attention.target is None
            else terms.query[indices] + terms.target
        )
        size = max(1, MAX_CHUNK_CELLS // (query_terms[0].numel() * mask.shape[1]))
        chunks = zip(terms.key.split(size), query_terms.split(size), mask.split(size), strict=True)
        weights = [self.attention(k[:, None] + q[:, :, None], m[:, None]) for k, q, m in chunks]
        return terms.word + torch.cat(weights)[:, :, 0] @ terms.context
