"""A linear-chain CRF over BIES tags: eq. 6 to 9 of Dai et al. (2019)."""

import numpy as np
import torch
from torch import Tensor, nn

from pa_model.inference.tables import FloatArray, SpanTable
from pa_model.models.supervised.layers import make_length_mask, reverse_rows
from pa_model.models.supervised.recurrences import (
    MAX_SCAN_CELLS,
    SMALL_SCAN_CELLS,
    count_scan_cells,
    run_forward_algorithm,
    run_viterbi,
)
from pa_model.models.supervised.tags import BEGIN, END, INSIDE, OUTSIDE, count_tags, decode_tags

# No tag scores further than this below the best at its word, so that products never underflow.
_SCORE_RANGE = 200.0


class TagDistribution:
    """The distribution over tag sequences, for a batch of rows.

    `emissions` is [rows, words, tags], `lengths` [rows] and at least 1, `transitions`
    [from, to], and `first` and `last` [tags]. A score of minus infinity forbids.
    """

    def __init__(
        self,
        emissions: Tensor,
        lengths: Tensor,
        transitions: Tensor,
        first: Tensor,
        last: Tensor,
        use_scan: bool,
    ) -> None:
        emissions = emissions.double()
        maxima = emissions.detach().amax(-1, keepdim=True)
        self.emissions = (emissions - maxima).clamp(min=-_SCORE_RANGE)
        self.lengths = lengths
        self.transitions, self.first, self.last = transitions, first, last
        self._use_scan = use_scan and count_scan_cells(emissions) <= MAX_SCAN_CELLS
        self._mask = make_length_mask(lengths, emissions.shape[1])
        self._last_words = (torch.arange(len(lengths), device=lengths.device), lengths - 1)

    def compute_log_likelihood(self, tags: Tensor, is_unknown: Tensor | None = None) -> Tensor:
        """Eq. 7: [rows, words] -> [rows]. Tags where `is_unknown` are marginalized out."""
        if is_unknown is None:
            scores = self._finish_paths(self._score_prefixes(tags), tags)
        else:
            is_other = torch.arange(len(self.last), device=tags.device) != tags[..., None]
            is_forbidden = is_other & (self._mask & ~is_unknown)[..., None]
            emissions = self.emissions.masked_fill(is_forbidden, -3 * _SCORE_RANGE)
            scores = self._sum_paths(self._run_forward(emissions))
        return scores - self._sum_paths(self._run_forward(self.emissions))

    def decode_best_paths(self) -> Tensor:
        """Eq. 9, as one tensor for `read_best_paths`: [4, rows, words]"""
        use_scan = self._use_scan or count_scan_cells(self.emissions) <= SMALL_SCAN_CELLS
        tags = run_viterbi(
            self.emissions, self.lengths, self.transitions, self.first, self.last, use_scan
        ).where(self._mask, OUTSIDE)
        prefixes, reversed_suffixes = run_forward_algorithm(
            torch.stack([self.emissions, reverse_rows(self.emissions, self.lengths)]),
            torch.stack([self.transitions, self.transitions.T]),
            torch.stack([self.first, self.last]),
            self._use_scan,
        )
        suffixes = reverse_rows(reversed_suffixes, self.lengths)
        path_scores, log_partition = self._score_prefixes(tags), self._sum_paths(prefixes)
        # A segment's log marginal is `entering` at its first word plus `leaving` at its last.
        entering = _gather_tags(prefixes, tags) - path_scores - log_partition[:, None]
        leaving = _gather_tags(suffixes, tags) + path_scores - _gather_tags(self.emissions, tags)
        log_likelihoods = self._finish_paths(path_scores, tags) - log_partition
        return torch.stack([tags, entering, leaving, log_likelihoods[:, None].expand_as(tags)])

    def _finish_paths(self, prefix_scores: Tensor, tags: Tensor) -> Tensor:
        return prefix_scores[self._last_words] + _select_elements(self.last, tags[self._last_words])

    def _run_forward(self, emissions: Tensor) -> Tensor:
        direction = (emissions[None], self.transitions[None], self.first[None])
        return run_forward_algorithm(*direction, self._use_scan)[0]

    def _sum_paths(self, prefixes: Tensor) -> Tensor:
        return (prefixes[self._last_words] + self.last).logsumexp(1)

    def _score_prefixes(self, tags: Tensor) -> Tensor:
        """Eq. 6 for each prefix of the tags: [rows, words]"""
        inner = _select_elements(self.transitions, tags[:, :-1] * len(self.first) + tags[:, 1:])
        transitions = torch.cat([_select_elements(self.first, tags[:, :1]), inner], dim=1)
        return (transitions + _gather_tags(self.emissions, tags)).where(self._mask, 0).cumsum(1)


def read_best_paths(paths: Tensor) -> tuple[SpanTable, FloatArray]:
    """Return the segments with their marginals, and each row's negative log likelihood."""
    tags, entering, leaving, log_likelihoods = paths.cpu().numpy()
    rows, starts, ends, labels = decode_tags(tags.astype(np.int64))
    marginals = np.exp(np.minimum(0, entering[rows, starts] + leaving[rows, ends - 1]))
    return SpanTable(rows, starts, ends, labels, marginals), np.maximum(0, -log_likelihoods[:, 0])


def _gather_tags(values: Tensor, tags: Tensor) -> Tensor:
    return values.gather(2, tags[:, :, None])[:, :, 0]


def _select_elements(values: Tensor, indices: Tensor) -> Tensor:
    """Index the flattened `values`. On a GPU, the gradient of `values[indices]` needs a sort."""
    return values.flatten().index_select(0, indices.flatten()).view_as(indices)


class Crf(nn.Module):
    """The learned transition scores, under which only well-formed BIES rows are possible."""

    def __init__(self, label_count: int) -> None:
        super().__init__()
        tags = torch.arange(count_tags(label_count))
        labels, parts = (tags - 1) // 4, (tags - 1) % 4
        is_open = (parts == BEGIN) | (parts == INSIDE)
        is_continuation = (parts == INSIDE) | (parts == END)
        is_legal = torch.where(
            is_open[:, None], is_continuation & (labels[:, None] == labels), ~is_continuation
        )
        self.is_illegal = nn.Buffer(~is_legal, persistent=False)
        self.transitions = nn.Parameter(torch.zeros(is_legal.shape))
        self.first = nn.Parameter(torch.zeros(len(tags)))
        self.last = nn.Parameter(torch.zeros(len(tags)))

    def forbid_continuations(self, emissions: Tensor, is_forbidden: Tensor) -> Tensor:
        """Rule out I and E in `emissions` [..., words, tags] where `is_forbidden` [..., words]."""
        return emissions.masked_fill(is_forbidden[..., None] & self.is_illegal[OUTSIDE], -torch.inf)

    def forward(
        self, emissions: Tensor, lengths: Tensor, use_scan: bool = False
    ) -> TagDistribution:
        return TagDistribution(
            emissions,
            lengths,
            self.transitions.masked_fill(self.is_illegal, -torch.inf),
            self.first.masked_fill(self.is_illegal[OUTSIDE], -torch.inf),
            self.last.masked_fill(self.is_illegal[:, OUTSIDE], -torch.inf),
            use_scan,
        )
