"""Classifies how a document's relations share entities."""

from collections import Counter
from enum import IntEnum

from pa_model.document import Document


class Overlap(IntEnum):
    """In order of increasing difficulty for a model."""

    NONE = 0
    SHARED_ENTITY = 1
    SHARED_PAIR = 2
    NESTED_ENTITIES = 3


def classify_overlaps(document: Document) -> list[Overlap]:
    """Return the overlap of each distinct relation. Entities with equal offsets are one."""
    spans = [(entity.start, entity.end) for entity in document.entities]
    relations = dict.fromkeys((spans[r.head], spans[r.tail], r.label) for r in document.relations)
    relation_counts = Counter(frozenset((head, tail)) for head, tail, _ in relations)
    pair_counts = Counter(span for pair in relation_counts for span in pair)

    def classify_pair(head: tuple[int, int], tail: tuple[int, int]) -> Overlap:
        if head[0] < tail[1] and tail[0] < head[1]:
            return Overlap.NESTED_ENTITIES
        if relation_counts[frozenset((head, tail))] > 1:
            return Overlap.SHARED_PAIR
        is_shared = pair_counts[head] > 1 or pair_counts[tail] > 1
        return Overlap.SHARED_ENTITY if is_shared else Overlap.NONE

    return [classify_pair(head, tail) for head, tail, _ in relations]
