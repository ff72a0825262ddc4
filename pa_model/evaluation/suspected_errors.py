"""Finds likely annotation errors, from predictions that were made without the annotation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import nlargest

from pydantic import BaseModel

from pa_model.document import Document
from pa_model.evaluation.annotation_statistics import (
    AnnotationStatistics,
    has_entities,
    index_scores,
)
from pa_model.evaluation.differences import DifferenceType, ItemDifference, list_differences
from pa_model.evaluation.items import (
    Item,
    ItemKey,
    Segment,
    build_item,
    build_passage,
    describe_item,
    get_kind,
    get_spans,
    index_items,
)
from pa_model.evaluation.matching import EntityKey, RelationKey
from pa_model.schema import LabelKind

MIN_PREDICTION_SCORE = 0.3
"""A prediction with a lower score is never proposed as a correction."""
MAX_PRECISION = 0.99
MAX_ATYPICAL_FRACTION = 0.15
"""A relation whose typicality is higher gets no suspicion from its entity types."""
MIN_ERROR_SCORE = 0.15
REPETITION_DISCOUNT = 0.93
"""Each listed error lowers the next of its type by this factor, so no type hides the others."""
PRIOR_ODDS: dict[tuple[LabelKind, DifferenceType], float] = {
    ("relation", DifferenceType.MISSING): 0.1,
    ("relation", DifferenceType.SPURIOUS): 0.01,
    ("relation", DifferenceType.LABEL): 0.03,
    ("relation", DifferenceType.DIRECTION): 0.03,
    ("entity", DifferenceType.MISSING): 0.015,
    ("entity", DifferenceType.SPURIOUS): 0.005,
    ("entity", DifferenceType.LABEL): 0.004,
    ("entity", DifferenceType.BOUNDARY): 0.003,
}
"""The weight of each mistake, set so that equal scores were about equally often real errors."""

_HEADING_BY_TYPE = {
    DifferenceType.MISSING: "Missing {}",
    DifferenceType.SPURIOUS: "Unlikely {}",
    DifferenceType.LABEL: "Wrong {} label",
    DifferenceType.DIRECTION: "Reversed {}",
    DifferenceType.BOUNDARY: "Wrong {} boundary",
}


class SuspectedError(BaseModel):
    kind: LabelKind
    type: DifferenceType
    annotated: Item | None
    """None if the item is missing."""
    expected: Item | None
    """None if the item is spurious."""
    passage: tuple[Segment, ...]
    score: float
    """From 0 to 1. It ranks errors, and is not a calibrated probability."""


def find_suspected_errors(
    annotation: Document, prediction: Document | None, statistics: AnnotationStatistics
) -> list[SuspectedError]:
    """Return the suspected errors of one annotation, the highest score first.

    Disputed items and unlabeled relations are never reported.

    Args:
        annotation: The annotated document.
        prediction: That of a model which was not trained on the text. Without one, only relations
            between unusual entity types are found.
        statistics: Those of the annotation's project.
    """
    annotated = index_items(annotation, statistics.symmetric)
    scores = index_scores(prediction, statistics.symmetric) if prediction else {}
    expected = {
        key: None
        for key, score in scores.items()
        if score >= MIN_PREDICTION_SCORE and has_entities(annotated, key)
    }
    undecided = set(_iterate_undecided_spans(annotation, statistics.has_relation_labels))
    errors = []
    for difference in list_differences(annotated, expected, statistics.symmetric):
        if any(frozenset(get_spans(key)) in undecided for key in difference.keys):
            continue
        if prediction is None and isinstance(difference.first, EntityKey):
            continue
        odds = _compute_odds(difference, scores, statistics)
        if (score := odds / (1 + odds)) >= MIN_ERROR_SCORE:
            difference = _propose_correction(difference, statistics)
            first, second = (key and build_item(annotation.text, key) for key in difference[1:])
            errors.append(
                SuspectedError(
                    kind=get_kind(difference.keys[0]),
                    type=difference.type,
                    annotated=first,
                    expected=second,
                    passage=build_passage(annotation.text, difference.keys),
                    score=score,
                )
            )
    return sorted(errors, key=lambda error: -error.score)


def rank_errors[Error: SuspectedError](errors: Iterable[Error], limit: int) -> list[Error]:
    """Return the first `limit` errors to review: by score, discounted for repeated types."""
    type_counts: Counter[tuple[LabelKind, DifferenceType]] = Counter()
    ranked = []
    for error in sorted(errors, key=lambda error: -error.score):
        ranked.append(
            (error.score * REPETITION_DISCOUNT ** type_counts[error.kind, error.type], error)
        )
        type_counts[error.kind, error.type] += 1
    return [error for _, error in nlargest(limit, ranked, key=lambda row: row[0])]


def describe_suspected_error(error: SuspectedError) -> str:
    """Return `Reversed relation: B → owns → A; expected A → owns → B`, as plain text."""
    items = [describe_item(item) for item in (error.annotated, error.expected) if item]
    return f"{_HEADING_BY_TYPE[error.type].format(error.kind)}: {'; expected '.join(items)}"


def _compute_odds(
    difference: ItemDifference, scores: dict[ItemKey, float], statistics: AnnotationStatistics
) -> float:
    """Multiply the prior odds by the evidence for the expected item and against the annotated."""
    _, annotated, expected = difference
    odds = PRIOR_ODDS[get_kind(difference.keys[0]), difference.type]
    if expected is not None:
        score = scores[expected]
        precision = min(score, statistics.estimate_precision(expected, score), MAX_PRECISION)
        odds *= precision / (1 - precision)
    if annotated is not None and has_entities(scores, annotated):
        odds /= statistics.compute_score_rank(annotated, scores.get(annotated, 0))
    if isinstance(annotated, RelationKey):
        odds /= min(1, statistics.compute_typicality(annotated) / MAX_ATYPICAL_FRACTION) ** 2
    return odds


def _propose_correction(
    difference: ItemDifference, statistics: AnnotationStatistics
) -> ItemDifference:
    """Where the model proposes nothing, take the usual relation between such entity types."""
    key = difference.first
    if (
        difference.second is None
        and isinstance(key, RelationKey)
        and statistics.compute_typicality(key) < MAX_ATYPICAL_FRACTION
        and (usual := statistics.find_usual_relation(key))
    ):
        is_reversed = usual.label == key.label
        return ItemDifference(
            DifferenceType.DIRECTION if is_reversed else DifferenceType.LABEL, key, usual
        )
    return difference


def _iterate_undecided_spans(
    annotation: Document, has_relation_labels: bool
) -> Iterator[frozenset[tuple[int, int]]]:
    spans = [(entity.start, entity.end) for entity in annotation.entities]
    unlabeled = (r for r in annotation.relations if has_relation_labels and r.label is None)
    for relation in (*annotation.disputed_relations, *unlabeled):
        yield frozenset((spans[relation.head], spans[relation.tail]))
    for entity in annotation.disputed_entities:
        yield frozenset([(entity.start, entity.end)])
