"""Scores predictions against gold documents. Nothing here imports torch."""

from pa_model.evaluation.counts import (
    Counts,
    DocumentCounts,
    count_matches,
    sum_counts,
)
from pa_model.evaluation.matching import Mode
from pa_model.evaluation.summary import Evaluation, evaluate

__all__ = [
    "Counts",
    "DocumentCounts",
    "Evaluation",
    "Mode",
    "count_matches",
    "evaluate",
    "sum_counts",
]
