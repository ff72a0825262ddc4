"""The forward and Viterbi algorithms, as loops over words and as parallel scans.

`emissions` is [rows, words, tags], `transitions` [from, to], and `first` and `last` [tags].
A score of minus infinity forbids.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

MAX_SCAN_CELLS = 2**28
"""A scan holds rows * words * tags ** 3 / 2 numbers, so beyond this product the loop is used."""
SMALL_SCAN_CELLS = 2**19
"""Up to this size, such as for one sentence, a Viterbi scan is faster on a CPU too."""
MAX_NUMPY_CELLS = 2**26
"""Up to this size, calls dominate the loop's cost, and NumPy's cost a third of torch's."""

# Finite, so that gradients are too.
_FORBIDDEN_SCORE = -1e9
_MIN_PROBABILITY = 1e-300


def count_scan_cells(emissions: Tensor) -> int:
    return emissions.numel() * emissions.shape[-1] * emissions.shape[-1]


def run_forward_algorithm(
    emissions: Tensor, transitions: Tensor, first: Tensor, use_scan: bool
) -> Tensor:
    """Return the log weight of the prefixes that end at each word and tag, shaped like `emissions`.

    Each argument has a leading dimension of directions, which share one pass over the words.
    """
    emissions, transitions, first = emissions.double(), transitions.double(), first.double()
    if use_scan:
        prefixes = _scan_prefixes(
            emissions, transitions[:, None, None], first[:, None, None], torch.logsumexp
        )
        return prefixes.view_as(emissions)
    # Normalized matrix products in probability space are faster than logsumexp, in float64's range.
    operands: list[Any] = [emissions.exp().movedim(2, 0), transitions.exp(), first[:, None].exp()]
    is_small = count_scan_cells(emissions) <= MAX_NUMPY_CELLS and not torch.is_grad_enabled()
    library: Any = np if is_small and emissions.is_cpu else torch
    if library is np:
        operands = [operand.numpy() for operand in operands]
    all_weights, transition_weights, incoming = operands
    distributions, totals = [], []
    for emission_weights in all_weights:
        weights = incoming * emission_weights
        totals.append(weights.sum(-1, keepdims=True))
        distributions.append(weights / totals[-1])
        incoming = distributions[-1] @ transition_weights
    stacked, scales = (torch.as_tensor(library.stack(rows, 2)) for rows in (distributions, totals))
    return stacked.clamp(min=_MIN_PROBABILITY).log() + scales.log().cumsum(2)


def run_viterbi(
    emissions: Tensor,
    lengths: Tensor,
    transitions: Tensor,
    first: Tensor,
    last: Tensor,
    use_scan: bool,
) -> Tensor:
    """Return the best tags: [rows, words]. Those from `lengths` on are arbitrary."""
    emissions, word_count = emissions.float(), emissions.shape[1]
    is_last = torch.arange(1, word_count + 1, device=lengths.device) >= lengths[:, None]
    if use_scan:
        prefixes = _scan_prefixes(emissions, transitions, first, torch.amax)
        outgoing = torch.where(is_last[..., None, None], last[:, None], transitions)
        # Each word maps the next word's tag to its own. Pointer doubling composes the maps.
        pointers = (prefixes[..., None] + outgoing).argmax(2)
        for level in range((word_count - 1).bit_length()):
            shift = 2**level
            composed = pointers[:, :-shift].gather(2, pointers[:, shift:])
            pointers = torch.cat([composed, pointers[:, -shift:]], dim=1)
        return pointers[..., 0]
    scores = [first + emissions[:, 0]]
    for emission in emissions.unbind(1)[1:]:
        scores.append((scores[-1][:, :, None] + transitions).amax(1) + emission)
    tags, incoming = [torch.zeros_like(lengths)], transitions.T.contiguous()
    for score, at_end in zip(scores[::-1], is_last[..., None].unbind(1)[::-1], strict=True):
        tags.append(
            (score + torch.where(at_end, last, incoming.index_select(0, tags[-1]))).argmax(1)
        )
    return torch.stack(tags[:0:-1], dim=1)


def _scan_prefixes(
    emissions: Tensor, transitions: Tensor, first: Tensor, reduce: Callable[[Tensor, int], Tensor]
) -> Tensor:
    """[..., words, tags] -> [rows, words, tags], with the leading dimensions flattened."""
    initial = first.clamp(min=_FORBIDDEN_SCORE) + emissions[..., :1, :]
    steps = transitions.clamp(min=_FORBIDDEN_SCORE) + emissions[..., 1:, None, :]
    return _scan_steps(initial.flatten(0, -3), steps.flatten(0, -4), reduce)


def _scan_steps(initial: Tensor, steps: Tensor, reduce: Callable[[Tensor, int], Tensor]) -> Tensor:
    """[rows, 1, tags] and [rows, n, tags, tags] -> the vector after 0 to n steps.

    Adjacent steps are multiplied in pairs, which halves the problem.
    """
    step_count = steps.shape[1]
    if not step_count:
        return initial
    first_steps, second_steps = steps[:, 0::2], steps[:, 1::2]
    products = first_steps[:, : step_count // 2, :, :, None] + second_steps[:, :, None]
    even = _scan_steps(initial, reduce(products, 3), reduce)
    odd = reduce(even[:, : first_steps.shape[1], :, None] + first_steps, 2)
    interleaved = torch.stack([even[:, : odd.shape[1]], odd], dim=2).flatten(1, 2)
    return torch.cat([interleaved, even[:, odd.shape[1] :]], dim=1)
