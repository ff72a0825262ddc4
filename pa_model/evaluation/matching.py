"""The one matcher: decides which predictions equal which gold items, by giving each a key."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pa_model.document import Document, Entity, Relation, Triple
from pa_model.errors import InputError

Mode = Literal["strict", "boundaries", "surface"]
"""What makes two entities equal: offsets and label, offsets alone, or their strings."""


class EntityKey(NamedTuple):
    start: int = -1
    end: int = -1
    label: str = ""
    text: str = ""


class RelationKey(NamedTuple):
    head: EntityKey
    tail: EntityKey
    label: str | None


@dataclass(frozen=True)
class MatchResult[Key, Item]:
    """A document's gold and predicted items by key, without those that count neither way."""

    gold: dict[Key, Item]
    predicted: dict[Key, Item]

    @property
    def true_positives(self) -> list[Item]:
        return [item for key, item in self.predicted.items() if key in self.gold]

    @property
    def false_positives(self) -> list[Item]:
        return [item for key, item in self.predicted.items() if key not in self.gold]

    @property
    def false_negatives(self) -> list[Item]:
        return [item for key, item in self.gold.items() if key not in self.predicted]


@dataclass(frozen=True)
class DocumentMatch:
    entities: MatchResult[EntityKey, Entity]
    relations: MatchResult[RelationKey, Relation | Triple]


def match_documents(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    mode: Mode = "strict",
    symmetric: Collection[str] = (),
) -> list[DocumentMatch]:
    """Match each predicted document with the gold document at the same index.

    These count neither way: disputed entities and their relations, disputed relations, all
    relations of a gold document without relation annotations, and the pair of an unlabeled gold
    relation (unless no relation has a label).

    Args:
        gold: The reference documents.
        predicted: Documents with the same texts, in the same order.
        mode: What makes two entities equal.
        symmetric: The relation labels that match in either direction.

    Raises:
        InputError: The texts differ.
    """
    if [document.text for document in gold] != [document.text for document in predicted]:
        raise InputError(
            "the gold and the predicted documents differ in their texts; "
            "give the same texts in the same order"
        )
    has_labels = any(
        relation.label is not None
        for document in (*gold, *predicted)
        for relation in _list_relations(document)
    )
    return [
        DocumentMatch(
            _match_entities(reference, prediction, mode),
            _match_relations(reference, prediction, mode, symmetric, has_labels),
        )
        for reference, prediction in zip(gold, predicted, strict=True)
    ]


def index_entities(document: Document, mode: Mode = "strict") -> dict[EntityKey, Entity]:
    """Return the entities by a key that is comparable across annotations of one text."""
    return {_make_entity_key(document, entity, mode): entity for entity in document.entities}


def index_relations(
    document: Document, mode: Mode = "strict", symmetric: Collection[str] = ()
) -> dict[RelationKey, Relation | Triple]:
    """Return the relations by a key that is comparable across annotations of one text."""
    return {
        _make_relation_key(document, relation, mode, symmetric): relation
        for relation in _list_relations(document)
    }


def _match_entities(
    gold: Document, predicted: Document, mode: Mode
) -> MatchResult[EntityKey, Entity]:
    gold_entities = index_entities(gold, mode)
    ignored = _get_disputed_entity_keys(gold, mode)
    predictions = index_entities(predicted, mode).items()
    return MatchResult(gold_entities, {key: e for key, e in predictions if key not in ignored})


def _match_relations(
    gold: Document, predicted: Document, mode: Mode, symmetric: Collection[str], has_labels: bool
) -> MatchResult[RelationKey, Relation | Triple]:
    if not gold.has_relation_annotations:
        return MatchResult({}, {})
    gold_relations = index_relations(gold, mode, symmetric)
    unlabeled_pairs = {key[:2] for key in gold_relations if has_labels and key.label is None}
    disputed_entities = _get_disputed_entity_keys(gold, mode)
    disputed = {_make_relation_key(gold, r, mode, symmetric) for r in gold.disputed_relations}

    def is_scored(key: RelationKey) -> bool:
        if has_labels and key.label is None:
            return False
        return key in gold_relations or not (
            key in disputed
            or key.head in disputed_entities
            or key.tail in disputed_entities
            or (key.head, key.tail) in unlabeled_pairs
            or (key.label in symmetric and (key.tail, key.head) in unlabeled_pairs)
        )

    predictions = index_relations(predicted, mode, symmetric)
    return MatchResult(
        {key: relation for key, relation in gold_relations.items() if is_scored(key)},
        {key: relation for key, relation in predictions.items() if is_scored(key)},
    )


def _get_disputed_entity_keys(document: Document, mode: Mode) -> set[EntityKey]:
    keys = {_make_entity_key(document, entity, mode) for entity in document.disputed_entities}
    return keys.difference(index_entities(document, mode)) if keys else keys


def _list_relations(document: Document) -> Iterable[Relation | Triple]:
    return (*document.relations, *document.unplaced)


def _make_relation_key(
    document: Document, relation: Relation | Triple, mode: Mode, symmetric: Collection[str]
) -> RelationKey:
    if isinstance(relation, Triple):
        # Without offsets it can match in surface mode only, and is otherwise a false negative.
        keys = [_make_surface_key(relation.head), _make_surface_key(relation.tail)]
    else:
        arguments = (document.entities[relation.head], document.entities[relation.tail])
        keys = [_make_entity_key(document, entity, mode) for entity in arguments]
    head, tail = sorted(keys) if relation.label in symmetric else keys
    return RelationKey(head, tail, relation.label)


def _make_entity_key(document: Document, entity: Entity, mode: Mode) -> EntityKey:
    if mode == "surface":
        return _make_surface_key(document.text[entity.start : entity.end])
    return EntityKey(entity.start, entity.end, entity.label if mode == "strict" else "")


def _make_surface_key(text: str) -> EntityKey:
    return EntityKey(text=" ".join(text.split()))
