"""Decides when a project's annotations have changed enough to retrain."""

from collections.abc import Mapping, Sequence
from math import ceil

from pa_model.document import Document
from pa_model.hashing import hash_annotation
from pa_platform.suggestions.record import count_items

FIRST_TRAINING_ANNOTATIONS = 10
FIRST_TRAINING_ITEMS = 50
"""Entities and relations. Whichever of the two limits is reached first starts the training."""
CHANGE_RATIO = 0.2
MIN_CHANGES = 5
MIN_CHANGED_ITEMS = 250
MAX_CHANGES = 100


def hash_annotations(documents: Sequence[Document]) -> dict[str, str]:
    """Return the annotation hash of each document, by its id."""
    return {str(document.id): hash_annotation(document) for document in documents}


def count_changes(before: Mapping[str, str], now: Mapping[str, str]) -> int:
    """Count the annotations added, edited or deleted between two results of `hash_annotations`."""
    return sum(before.get(key) != now.get(key) for key in before.keys() | now.keys())


def get_required_change_count(trained_count: int, documents: Sequence[Document]) -> int:
    """Return the number of changed annotations that starts a training. Long ones need fewer.

    Args:
        trained_count: The number of annotations of the last training, or 0.
        documents: The current annotations. The latest give the size of one.
    """
    latest = documents[-FIRST_TRAINING_ANNOTATIONS:]
    items_per_document = max(sum(map(count_items, latest)) / max(len(latest), 1), 1)
    if trained_count == 0:
        return min(ceil(FIRST_TRAINING_ITEMS / items_per_document), FIRST_TRAINING_ANNOTATIONS)
    # The gate holds one out, so a single change would add nothing to train on.
    min_changes = min(max(ceil(MIN_CHANGED_ITEMS / items_per_document), 2), MIN_CHANGES)
    return min(max(round(CHANGE_RATIO * trained_count), min_changes), MAX_CHANGES)


def is_retraining_due(
    trained_count: int, change_count: int, documents: Sequence[Document], *, is_idle: bool = False
) -> bool:
    """Return whether to retrain.

    Args:
        trained_count: The number of annotations of the last training, or 0.
        change_count: The result of `count_changes` since then.
        documents: The current annotations.
        is_idle: Whether annotation has paused. After the first training, any change then suffices.
    """
    if is_idle and trained_count:
        return change_count > 0
    return change_count >= get_required_change_count(trained_count, documents)
