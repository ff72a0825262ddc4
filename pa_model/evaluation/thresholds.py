"""Evaluates the scores of predictions: counts by minimum score, and calibration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from pa_model.document import Document, Entity, Relation, Triple
from pa_model.evaluation.counts import Counts, DocumentCounts
from pa_model.evaluation.matching import DocumentMatch, MatchResult

CALIBRATION_BIN_COUNT = 10
MIN_SCORES = tuple(tenths / 10 for tenths in range(10))


@dataclass(frozen=True)
class ScoreBin:
    """The predicted relations whose scores are in one interval."""

    count: int
    mean_score: float
    precision: float


def count_by_threshold(
    predicted: Sequence[Document], matches: Sequence[DocumentMatch]
) -> dict[float, DocumentCounts]:
    """Return the counts that remain after `filter_by_score` at each of `MIN_SCORES`.

    The result is empty unless there are scores, and all of them are between 0 and 1.
    """
    scores = [
        item.score
        for document in predicted
        for items in (document.entities, document.relations)
        for item in items
        if item.score is not None
    ]
    if not scores or not all(0 <= score <= 1 for score in scores):
        return {}
    columns = []
    kinds: list[Sequence[MatchResult[Any, Any]]] = [
        [match.entities for match in matches],
        [match.relations for match in matches],
    ]
    for results in kinds:
        outcomes = [
            (_get_lowest_score(document, item), key in result.gold)
            for document, result in zip(predicted, results, strict=True)
            for key, item in result.predicted.items()
        ]
        item_scores, is_correct = np.array(outcomes, dtype=np.float64).reshape(-1, 2).T
        gold_count = sum(len(result.gold) for result in results)
        masks = (item_scores >= min_score for min_score in MIN_SCORES)
        columns.append([Counts(int(is_correct[m].sum()), int(m.sum()), gold_count) for m in masks])
    return dict(zip(MIN_SCORES, map(DocumentCounts, *columns), strict=True))


def bin_scores(matches: Sequence[DocumentMatch]) -> list[ScoreBin]:
    """Return the bins that are not empty. All relation scores must be between 0 and 1."""
    outcomes_by_bin = defaultdict(list)
    for match in matches:
        for key, relation in match.relations.predicted.items():
            if isinstance(relation, Relation) and relation.score is not None:
                index = min(int(relation.score * CALIBRATION_BIN_COUNT), CALIBRATION_BIN_COUNT - 1)
                outcomes_by_bin[index].append((relation.score, key in match.relations.gold))
    return [
        ScoreBin(len(outcomes), *map(fmean, zip(*outcomes, strict=True)))
        for _, outcomes in sorted(outcomes_by_bin.items())
    ]


def _get_lowest_score(document: Document, item: Entity | Relation | Triple) -> float:
    """A relation is removed with either of its entities, and an item without a score stays."""
    if isinstance(item, Triple):
        return 1.0
    scores = [item.score]
    if isinstance(item, Relation):
        scores += [document.entities[item.head].score, document.entities[item.tail].score]
    return min((score for score in scores if score is not None), default=1.0)
