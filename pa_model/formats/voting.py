"""Merges several annotations of one text by majority vote on each entity and relation."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from pa_model.document import Document, Entity, Relation
from pa_model.evaluation.matching import EntityKey, RelationKey, index_entities, index_relations


class _Ballot[Key](NamedTuple):
    keys: Collection[Key]
    weight: float


def merge_by_majority(documents: Sequence[Document], *, last_breaks_ties: bool = False) -> Document:
    """Return the entities and relations that more than half of `documents` have.

    An item is disputed if exactly half have it, or if most have an alternative to it (an
    overlapping span, or a relation on the same two entities) and no alternative has a majority.
    Only the documents that have both of a relation's entities vote on it.

    Args:
        documents: At least one annotation, all of the same text.
        last_breaks_ties: Whether the last document decides an exact tie.
    """
    if len(documents) == 1:
        return documents[0]
    weights = [1.0] * (len(documents) - 1) + [1.5 if last_breaks_ties else 1.0]
    entity_ballots = [
        _Ballot(index_entities(d), w) for d, w in zip(documents, weights, strict=True)
    ]
    entities, disputed_entities = _count_votes(
        entity_ballots, lambda left, right: left.start < right.end and right.start < left.end
    )
    indices = {key: index for index, key in enumerate(entities)}
    relations, disputed_relations = [], []
    for pair, keys_by_voter in _group_relations_by_pair(documents).items():
        if all(entity in indices for entity in pair):
            ballots = [
                _Ballot(keys, voter.weight)
                for keys, voter in zip(keys_by_voter, entity_ballots, strict=True)
                if all(entity in voter.keys for entity in pair)
            ]
            accepted, disputed = _count_votes(ballots, lambda left, right: True)
            relations += accepted
            disputed_relations += disputed

    def build_relations(keys: Iterable[RelationKey]) -> list[Relation]:
        return [
            Relation(head=indices[key.head], tail=indices[key.tail], label=key.label)
            for key in keys
        ]

    return documents[-1].model_copy(
        update={
            "entities": _build_entities(entities),
            "relations": build_relations(relations),
            "disputed_entities": _build_entities(disputed_entities),
            "disputed_relations": build_relations(disputed_relations),
        }
    )


def _count_votes[Key](
    ballots: Sequence[_Ballot[Key]], are_alternatives: Callable[[Key, Key], bool]
) -> tuple[list[Key], list[Key]]:
    """Return the accepted keys and the disputed keys."""
    half = sum(ballot.weight for ballot in ballots) / 2
    votes: dict[Key, float] = {}
    for ballot in ballots:
        for key in ballot.keys:
            votes[key] = votes.get(key, 0) + ballot.weight
    accepted = [key for key, vote in votes.items() if vote > half]

    def has_alternative(key: Key, others: Iterable[Key]) -> bool:
        return any(are_alternatives(key, other) for other in others)

    def is_split_vote(key: Key) -> bool:
        support = sum(ballot.weight for ballot in ballots if has_alternative(key, ballot.keys))
        return support > half and not has_alternative(key, accepted)

    disputed = [
        key for key, vote in votes.items() if vote == half or (vote < half and is_split_vote(key))
    ]
    return accepted, disputed


def _group_relations_by_pair(
    documents: Sequence[Document],
) -> dict[frozenset[EntityKey], list[list[RelationKey]]]:
    """Return, for each unordered pair of entities, each document's relations between them."""
    groups: dict[frozenset[EntityKey], list[list[RelationKey]]] = {}
    for index, document in enumerate(documents):
        for key in index_relations(document):
            pair = frozenset((key.head, key.tail))
            groups.setdefault(pair, [[] for _ in documents])[index].append(key)
    return {pair: _resolve_unlabeled(keys_by_voter) for pair, keys_by_voter in groups.items()}


def _resolve_unlabeled(keys_by_voter: list[list[RelationKey]]) -> list[list[RelationKey]]:
    """Count an unlabeled relation as a vote for each label that others gave it."""
    labeled = dict.fromkeys(key for keys in keys_by_voter for key in keys if key.label is not None)

    def resolve_key(key: RelationKey) -> list[RelationKey]:
        same_direction = [other for other in labeled if other.head == key.head]
        return same_direction if key.label is None and same_direction else [key]

    return [[resolved for key in keys for resolved in resolve_key(key)] for keys in keys_by_voter]


def _build_entities(keys: Iterable[EntityKey]) -> list[Entity]:
    return [Entity(start=key.start, end=key.end, label=key.label) for key in keys]
