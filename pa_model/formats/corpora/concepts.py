"""Converts relations between concepts, each with several mentions, to relations between spans."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation

MAX_MASKED_DISTANCE = 2_000
"""In characters. No window holds a pair that is farther apart, so it needs no mask."""

_VARIANT_IDENTIFIER = re.compile(r"[a-z]?\|")  # As in "c|SUB|G|860|C".


class ConceptIndex:
    """Adds the mentions of concepts, and then the relations of those concepts, to `builder`."""

    def __init__(self, builder: DocumentBuilder) -> None:
        self._builder = builder
        self._mentions: dict[Hashable, list[RawEntity]] = defaultdict(list)
        self._possible: dict[RawRelation, None] = {}

    def add_mention(self, entity: RawEntity, concepts: Iterable[Hashable]) -> Hashable:
        """Add `entity` as a mention of each of `concepts`, and return its new key."""
        entity = entity._replace(key=(entity.start, entity.end, entity.label))
        self._builder.entities.append(entity)
        for concept in concepts:
            self._mentions[concept].append(entity)
        return entity.key

    def add_relation(
        self,
        head: Hashable,
        tail: Hashable,
        label: str | None,
        is_evidence: Callable[[RawEntity], bool] = lambda _: True,
    ) -> None:
        """Link the closest pair of mentions, preferring those for which `is_evidence` holds.

        The corpus does not say which pairs state the relation, so the others are disputed.
        """
        pairs = list(self._generate_pairs(head, tail))
        if not pairs:
            detail = str(RawRelation(head, tail, label))
            description = "relation of a concept that has no mention"
            self._builder.notes.add_omission(description, self._builder.location, detail)
            return

        def rank_pair(pair: tuple[RawEntity, RawEntity]) -> tuple[int, int]:
            first, second = sorted(pair, key=lambda entity: entity.start)
            return -sum(map(is_evidence, pair)), second.start - first.end

        best_head, best_tail = min(pairs, key=rank_pair)
        self._builder.relations.append(RawRelation(best_head.key, best_tail.key, label))
        self._possible |= {RawRelation(h.key, t.key, label): None for h, t in pairs}

    def mask_other_pairs(self) -> None:
        """Dispute the pairs that were not linked. Call it after the last `add_relation`."""
        linked_pairs = {(relation.head, relation.tail) for relation in self._builder.relations}
        self._builder.disputed_relations += [
            relation for relation in self._possible if relation[:2] not in linked_pairs
        ]

    def _generate_pairs(
        self, head_concept: Hashable, tail_concept: Hashable
    ) -> Iterator[tuple[RawEntity, RawEntity]]:
        """Yield each head mention with the tail mentions near it, and the next on each side."""
        tails = sorted(self._mentions.get(tail_concept, []), key=lambda entity: entity.start)
        starts = [tail.start for tail in tails]
        for head in self._mentions.get(head_concept, []):
            first_index = max(bisect_left(starts, head.start - MAX_MASKED_DISTANCE) - 1, 0)
            last_index = bisect_right(starts, head.start + MAX_MASKED_DISTANCE)
            for tail in tails[first_index : last_index + 1]:
                if tail.key != head.key:
                    yield head, tail


def split_identifiers(value: str) -> set[str]:
    """Return the concepts of a PubTator or BioC mention, which may be a list such as `D1|D2`."""
    separators = "[,;]" if _VARIANT_IDENTIFIER.match(value) else "[,;|]"
    identifiers = {item.strip() for item in (value, *re.split(separators, value))} - {""}
    return identifiers | {identifier.removeprefix("MESH:") for identifier in identifiers}
