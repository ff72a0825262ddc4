"""The one bootstrap: confidence intervals of F1, and paired comparisons. It resamples documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from pa_model.evaluation.counts import Counts, DocumentCounts

CONFIDENCE_LEVEL = 0.95
RESAMPLE_COUNT = 1000
MIN_SIGNIFICANT_DOCUMENTS = 10
"""Resampling fewer documents underestimates the variance, so no difference is significant."""

_RESAMPLES_PER_BATCH = 50
_QUANTILES = ((1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2)

type CountArray = NDArray[np.int64]
"""[documents, ..., 3]: the correct, predicted and gold counts."""


@dataclass(frozen=True)
class Estimate:
    """A score and the bounds of its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """One system's F1 minus another's."""

    is_significant: bool


@dataclass(frozen=True)
class ByKind[Value]:
    entities: Value
    relations: Value


def estimate_f1(counts: Sequence[DocumentCounts]) -> ByKind[Estimate]:
    """Return micro-averaged F1 with its interval, from the counts of each document.

    A kind without any gold or predicted item has the value 0 and the interval 0 to 1.
    """
    return ByKind(*estimate_columns(stack_counts(counts)))


def compare_f1(
    first: Sequence[DocumentCounts], second: Sequence[DocumentCounts]
) -> ByKind[Difference]:
    """Return the F1 of `first` minus that of `second`, which count the same documents in order."""
    return ByKind(*compare_columns(stack_counts(first), stack_counts(second)))


def estimate_columns(counts: CountArray) -> list[Estimate]:
    """Return the F1 of each column of `counts`: [documents, columns, 3]

    Each interval is the union of the percentile bootstrap's and Wilson's. The first has no width
    for a single document or a perfect score; the second ignores correlation inside documents.
    """
    totals = counts.sum(0)
    bounds = np.quantile(resample_f1(counts), _QUANTILES, axis=0).T.tolist()
    estimates = []
    for total, (low, high) in zip((Counts(*row) for row in totals.tolist()), bounds, strict=True):
        wilson_low, wilson_high = _compute_wilson_interval(total)
        estimates.append(Estimate(total.f1, min(low, wilson_low), max(high, wilson_high)))
    return estimates


def compare_columns(first: CountArray, second: CountArray) -> list[Difference]:
    """Return the difference in F1 for each column of two arrays: [documents, columns, 3]"""
    values = (compute_f1(first.sum(0)) - compute_f1(second.sum(0))).tolist()
    bounds = np.quantile(resample_differences(first, second), _QUANTILES, axis=0).T.tolist()
    document_counts = (first + second).any(axis=-1).sum(0).tolist()
    return [
        Difference(value, low, high, count >= MIN_SIGNIFICANT_DOCUMENTS and not low <= 0 <= high)
        for value, (low, high), count in zip(values, bounds, document_counts, strict=True)
    ]


def resample_differences(first: CountArray, second: CountArray) -> NDArray[np.float64]:
    """Return the F1 of `first` minus that of `second` on the same resamples: [resamples, ...]"""
    scores = resample_f1(np.stack([first, second], axis=1))
    return np.asarray(scores[:, 0] - scores[:, 1])


def resample_f1(counts: CountArray) -> NDArray[np.float64]:
    """Return the F1 of each resample: [resamples, ...]. The order of documents has no effect."""
    if not counts.size:
        return np.zeros((RESAMPLE_COUNT, *counts.shape[1:-1]))
    # Drawing distinct rows by frequency is equivalent, and a large corpus has few of them.
    rows, frequencies = np.unique(counts, axis=0, return_counts=True)
    rng, size, values = np.random.default_rng(0), len(counts), rows.astype(np.float64)
    batches = (
        rng.multinomial(size, frequencies / size, _RESAMPLES_PER_BATCH)
        for _ in range(RESAMPLE_COUNT // _RESAMPLES_PER_BATCH)
    )
    return np.concatenate([compute_f1(np.tensordot(weights, values, 1)) for weights in batches])


def stack_counts(counts: Iterable[DocumentCounts]) -> CountArray:
    """Return [documents, 2, 3], with entities before relations."""
    rows = [[(c.correct, c.predicted, c.gold) for c in (d.entities, d.relations)] for d in counts]
    return np.array(rows, dtype=np.int64).reshape(-1, 2, 3)


def stack_column(counts: Iterable[Counts]) -> CountArray:
    """Return [documents, 1, 3]."""
    rows = [(c.correct, c.predicted, c.gold) for c in counts]
    return np.array(rows, dtype=np.int64).reshape(-1, 1, 3)


def compute_f1(totals: CountArray | NDArray[np.float64]) -> NDArray[np.float64]:
    """Reduce [..., 3] counts to [...] F1 scores."""
    return np.asarray(2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1))


def _compute_wilson_interval(counts: Counts) -> tuple[float, float]:
    """F1 is 2J / (1 + J), where the Jaccard index J is a binomial proportion."""
    size = counts.predicted + counts.gold - counts.correct
    if not size:
        return 0.0, 1.0
    z = NormalDist().inv_cdf(_QUANTILES[1])
    center = counts.correct + z**2 / 2
    radius = z * (counts.correct * (size - counts.correct) / size + z**2 / 4) ** 0.5
    low, high = (min(max((center + r) / (size + z**2), 0.0), 1.0) for r in (-radius, radius))
    return 2 * low / (1 + low), 2 * high / (1 + high)
