"""Selects the predictions that are shown to annotators."""

from pa_model.document import Document
from pa_model.filtering import filter_by_score

SUGGESTION_THRESHOLD = 0.5
"""A correct suggestion saves one edit and a wrong one costs one, so 0.5 breaks even."""


def filter_suggestions(predicted: Document, threshold: float = SUGGESTION_THRESHOLD) -> Document:
    """Drop the entities and relations that score below `threshold`. Given entities stay."""
    return filter_by_score(predicted, threshold)


def compute_task_score(predicted: Document) -> float:
    """Return the prediction's score. Uncertainty sampling serves the lowest first."""
    return 1 - (predicted.uncertainty or 0)
