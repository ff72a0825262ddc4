"""Drops the entities and relations of a document that score below a minimum."""

from collections.abc import Callable

from pa_model.document import Document, Entity, Relation
from pa_model.errors import InputError

type MinScore = float | Callable[[Entity | Relation], float]
"""One minimum for all items, or a function that returns the minimum for an item."""


def validate_min_score(min_score: float) -> float:
    """Return `min_score`, or raise `InputError` if it is not from 0 to 1."""
    if not 0 <= min_score <= 1:
        raise InputError(f"the minimum score is {min_score}; give a number from 0 to 1")
    return min_score


def filter_by_score(document: Document, min_score: MinScore) -> Document:
    """Return `document` without the entities and relations that score below `min_score`.

    An item with no score was annotated or given, and is kept. A relation is dropped with its
    head or its tail, and the indices of the others are updated.
    """

    def meets_minimum(item: Entity | Relation) -> bool:
        if item.score is None:
            return True
        return item.score >= (min_score(item) if callable(min_score) else min_score)

    if all(map(meets_minimum, document.entities)) and all(map(meets_minimum, document.relations)):
        return document
    kept_indices = [i for i, entity in enumerate(document.entities) if meets_minimum(entity)]
    new_indices = {old_index: new_index for new_index, old_index in enumerate(kept_indices)}

    def filter_relations(relations: list[Relation]) -> list[Relation]:
        return [
            r.model_copy(update={"head": new_indices[r.head], "tail": new_indices[r.tail]})
            for r in relations
            if r.head in new_indices and r.tail in new_indices and meets_minimum(r)
        ]

    update: dict[str, object] = {"entities": [document.entities[i] for i in kept_indices]}
    # Setting an absent `relations` field would turn every pair into a negative example.
    if document.relations:
        update["relations"] = filter_relations(document.relations)
    if document.disputed_relations:
        update["disputed_relations"] = filter_relations(document.disputed_relations)
    return document.model_copy(update=update)
