"""Pairs the items on which two annotations of a text differ, so that each difference is one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from pa_model.evaluation.items import ItemKey
from pa_model.evaluation.matching import EntityKey, RelationKey


class DifferenceType(StrEnum):
    MISSING = "missing"
    """Only the second annotation has the item."""
    SPURIOUS = "spurious"
    """Only the first annotation has the item."""
    LABEL = "label"
    DIRECTION = "direction"
    BOUNDARY = "boundary"


class ItemDifference(NamedTuple):
    type: DifferenceType
    first: ItemKey | None
    second: ItemKey | None

    @property
    def keys(self) -> list[ItemKey]:
        return [key for key in (self.first, self.second) if key is not None]


def list_differences(
    first: Collection[ItemKey], second: Collection[ItemKey], symmetric: Collection[str] = ()
) -> list[ItemDifference]:
    """Return the differences between two sets of strict keys, entities before relations.

    A relation that differs only by the label or boundary of an entity is not listed again.
    """
    only_first = [key for key in first if key not in second]
    only_second = [key for key in second if key not in first]
    entity_pairs = list(
        _pair_entities(
            sorted(key for key in only_first if isinstance(key, EntityKey)),
            sorted(key for key in only_second if isinstance(key, EntityKey)),
        )
    )
    substitutes = {theirs: ours for _, ours, theirs in entity_pairs}

    def substitute_entities(key: RelationKey) -> RelationKey:
        head, tail = (substitutes.get(entity, entity) for entity in (key.head, key.tail))
        if key.label in symmetric and tail < head:
            head, tail = tail, head
        return RelationKey(head, tail, key.label)

    translated = {substitute_entities(k): k for k in only_second if isinstance(k, RelationKey)}
    relation_pairs = _pair_relations(
        [key for key in only_first if isinstance(key, RelationKey) and key not in translated],
        [key for key in translated if key not in first],
    )
    differences = [
        *(ItemDifference(*pair) for pair in entity_pairs),
        *(ItemDifference(kind, ours, translated[theirs]) for kind, ours, theirs in relation_pairs),
    ]
    paired_first = {difference.first for difference in differences}.union(translated)
    paired_second = {difference.second for difference in differences}
    paired_second.update(key for translation, key in translated.items() if translation in first)
    differences += [
        ItemDifference(DifferenceType.SPURIOUS, key, None)
        for key in only_first
        if key not in paired_first
    ]
    differences += [
        ItemDifference(DifferenceType.MISSING, None, key)
        for key in only_second
        if key not in paired_second
    ]
    return sorted(differences, key=lambda difference: isinstance(difference.keys[0], RelationKey))


def _pair_entities(
    first: Sequence[EntityKey], second: Sequence[EntityKey]
) -> Iterator[tuple[DifferenceType, EntityKey, EntityKey]]:
    """Pair sorted entities with equal offsets, and then those that overlap."""
    by_span = defaultdict(list)
    for key in second:
        by_span[key.start, key.end].append(key)
    unpaired = []
    for key in first:
        if candidates := by_span.get((key.start, key.end)):
            yield DifferenceType.LABEL, key, candidates.pop()
        else:
            unpaired.append(key)
    others = sorted(key for keys in by_span.values() for key in keys)
    max_ends = list(accumulate((key.end for key in others), max))
    paired = set()
    for key in unpaired:
        for index in range(bisect_left(max_ends, key.start + 1), len(others)):
            if others[index].start >= key.end:
                break
            if others[index].end > key.start and index not in paired:
                paired.add(index)
                yield DifferenceType.BOUNDARY, key, others[index]
                break


def _pair_relations(
    first: Iterable[RelationKey], second: Iterable[RelationKey]
) -> Iterator[tuple[DifferenceType, RelationKey, RelationKey]]:
    """Pair the relations between the same two entities, preferring an equal label."""
    by_pair = defaultdict(list)
    for key in second:
        by_pair[frozenset((key.head, key.tail))].append(key)
    unpaired = []
    for key in first:
        candidates = by_pair[frozenset((key.head, key.tail))]
        if (reverse := RelationKey(key.tail, key.head, key.label)) in candidates:
            candidates.remove(reverse)
            yield DifferenceType.DIRECTION, key, reverse
        else:
            unpaired.append(key)
    for key in unpaired:
        if candidates := by_pair[frozenset((key.head, key.tail))]:
            yield DifferenceType.LABEL, key, candidates.pop(0)
