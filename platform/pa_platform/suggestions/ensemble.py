"""Averages the predictions of two models, whose errors partly cancel."""

from collections.abc import Mapping

from pa_model.document import Document, Entity, Relation

ABSENT_SCORE = 0.15
"""Stands for an item that a model did not predict, and so scored below its own threshold."""

type _Span = tuple[int, int, str]


def average_predictions(first: Document, second: Document) -> Document:
    """Return the items of either prediction for one text, each with the mean of its two scores.

    The entities of `first` keep their indices.
    """
    entities = _average_scores(_index_entities(first), _index_entities(second))
    indices = {span: index for index, span in enumerate(entities)}
    relations = _average_scores(_index_relations(first), _index_relations(second))
    return Document(
        text=first.text,
        entities=list(entities.values()),
        relations=[
            relation.model_copy(update={"head": indices[head], "tail": indices[tail]})
            for (head, tail, _), relation in relations.items()
        ],
    )


def get_score(score: float | None) -> float:
    """Return an item's score. An item without one is certain."""
    return 1.0 if score is None else score


def _average_scores[Key, Item: (Entity, Relation)](
    first: Mapping[Key, Item], second: Mapping[Key, Item]
) -> dict[Key, Item]:
    def compute_mean(key: Key) -> float:
        return (
            sum(get_score(m[key].score) if key in m else ABSENT_SCORE for m in (first, second)) / 2
        )

    items = {**first, **second}
    return {
        key: item.model_copy(update={"score": compute_mean(key)}) for key, item in items.items()
    }


def _index_entities(document: Document) -> dict[_Span, Entity]:
    return {(entity.start, entity.end, entity.label): entity for entity in document.entities}


def _index_relations(document: Document) -> dict[tuple[_Span, _Span, str | None], Relation]:
    spans = [(entity.start, entity.end, entity.label) for entity in document.entities]
    return {(spans[r.head], spans[r.tail], r.label): r for r in document.relations}
