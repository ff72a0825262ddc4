"""Chooses among overlapping candidate entities."""

from collections.abc import Iterable

from pa_model.document import Entity


def select_disjoint_entities(candidates: Iterable[Entity]) -> list[Entity]:
    """Return, in text order, each candidate that overlaps no selected one before it."""
    selected, covered = [], set[int]()
    for entity in candidates:
        if covered.isdisjoint(characters := range(entity.start, entity.end)):
            covered.update(characters)
            selected.append(entity)
    return sorted(selected, key=lambda entity: entity.start)
