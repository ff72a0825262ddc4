"""A simulated annotator, and a count of edits that shares no code with the status page's."""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pa_model.document import Document, Entity, Relation

type Span = tuple[int, int, str]


class EditCount(NamedTuple):
    edits: int
    items: int


def correct_suggestion(
    gold: Document,
    suggestion: Document,
    accept_wrong_rate: float,
    rng: random.Random,
    symmetric: Collection[str] = (),
) -> Document:
    """Return `gold`, plus each wrong suggestion with the probability `accept_wrong_rate`."""
    if not accept_wrong_rate:
        return gold
    entities, relations = list(gold.entities), list(gold.relations)
    indices = {_get_span(entity): index for index, entity in enumerate(entities)}
    for start, end, label in map(_get_span, suggestion.entities):
        if (start, end, label) not in indices and rng.random() < accept_wrong_rate:
            indices[start, end, label] = len(entities)
            entities.append(Entity(start=start, end=end, label=label))
    expected = list_items(gold, "arc", symmetric)
    for relation in suggestion.relations:
        head, tail = (_get_span(suggestion.entities[i]) for i in (relation.head, relation.tail))
        is_wrong = _get_arc(suggestion, relation, symmetric) not in expected
        # Deleting a span deletes its arcs.
        if is_wrong and head in indices and tail in indices and rng.random() < accept_wrong_rate:
            relations.append(Relation(head=indices[head], tail=indices[tail], label=relation.label))
    return gold.model_copy(update={"entities": entities, "relations": relations})


def count_edits(
    annotation: Document, suggestion: Document, kinds: Sequence[str], symmetric: Collection[str]
) -> EditCount:
    """Count the items of `kinds` ("span", "arc") to add or delete, and those in `annotation`."""
    expected, suggested = (
        {item for kind in kinds for item in list_items(document, kind, symmetric)}
        for document in (annotation, suggestion)
    )
    return EditCount(len(expected ^ suggested), len(expected))


def list_items(document: Document, kind: str, symmetric: Collection[str]) -> set[object]:
    if kind == "span":
        return set(map(_get_span, document.entities))
    return {*(_get_arc(document, r, symmetric) for r in document.relations), *document.unplaced}


def _get_span(entity: Entity) -> Span:
    return entity.start, entity.end, entity.label


def _get_arc(document: Document, relation: Relation, symmetric: Collection[str]) -> object:
    ends = [_get_span(document.entities[index]) for index in (relation.head, relation.tail)]
    return relation.label, *(sorted(ends) if relation.label in symmetric else ends)
