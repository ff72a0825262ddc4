"""Prunes the rows and words of the `rows` decoder in which no entity is likely."""

from typing import NamedTuple

import torch
from torch import Tensor

from pa_model.models.supervised.row_scorer import RowScorer, RowTerms
from pa_model.models.supervised.tags import BEGIN, END, INSIDE, OUTSIDE, SINGLE, count_tags


class PruningMargins(NamedTuple):
    """How far an entity's tag may score below O and still be decoded. Infinity prunes nothing."""

    query: float = 0.0
    target: float = 2.0


class CompactRows(NamedTuple):
    """A batch whose rows hold only some of each window's words."""

    terms: RowTerms
    lengths: Tensor
    """[windows]: how many words the rows hold."""
    positions: Tensor
    """[windows, kept words]: the position of each in its window."""


def find_likely_positions(
    scorer: RowScorer,
    terms: RowTerms,
    mask: Tensor,
    entity_labels: list[int],
    margins: PruningMargins,
) -> tuple[Tensor, Tensor]:
    """Return where an entity may start, and which words rows may tag: [windows, words]"""

    def is_tag_likely(parts: tuple[int, ...], queries: Tensor, margin: float) -> Tensor:
        scores = scorer.score_single_queries(terms, queries, mask)
        tags = [count_tags(label) + part for label in entity_labels for part in parts]
        return mask & (scores[..., tags].amax(-1) + margin > scores[..., OUTSIDE])

    positions = torch.arange(mask.shape[1], device=mask.device).expand_as(mask)
    starts = is_tag_likely((BEGIN, SINGLE), positions, margins.query)
    last_starts = (positions * starts).cummax(1).values
    possible = starts | is_tag_likely((BEGIN, INSIDE, END, SINGLE), last_starts, margins.target)
    # An entity has no gaps, so the first word that cannot belong to it ends it.
    last_gaps = positions.where(~possible, -1).cummax(1).values
    within = (starts.cumsum(1) > 0) & (last_gaps < last_starts)
    # A tail that runs past its entity is rejected. Forcing the next word to O would make it fit.
    following = within.roll(1, dims=1) & (positions > 0)
    return starts, within | (following & mask)


def compact_rows(terms: RowTerms, mask: Tensor, targets: Tensor) -> CompactRows:
    """Force each word to O except the `targets`, [windows, words].

    One O can then stand for a whole run of other words, and no probability changes.
    """
    kept = mask & (targets | targets.roll(1, dims=1))
    kept[:, 0] = True
    lengths = kept.sum(1)
    positions = kept.byte().argsort(dim=1, descending=True, stable=True)[:, : int(lengths.max())]
    indices = (torch.arange(len(mask), device=mask.device)[:, None], positions)
    word = terms.word[indices]
    word[..., OUTSIDE + 1 :].masked_fill_(~targets[indices][..., None], -torch.inf)
    return CompactRows(terms._replace(word=word, target=terms.target[indices]), lengths, positions)
