"""Selects a source and a threshold for each label, from the recent task records.

A correct suggestion saves one edit and a wrong one costs one. So a source is eligible for a label
if its recent precision there is above one half, and the eligible ones rank by edits saved.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from pa_model.schema import LabelKind
from pa_platform.suggestions.recalibration import (
    compute_log_odds,
    compute_sigmoid,
    fit_recalibration,
)
from pa_platform.suggestions.record import KINDS, Source, SourceOutcomes, TaskRecord

BREAK_EVEN_PROBABILITY = 0.5

# A record's weight halves each time this many entities and relations are annotated after it.
MIN_HALF_LIFE_ITEMS = 100
MAX_HALF_LIFE_ITEMS = 1000
_HALF_LIFE_FRACTION = 1 / 6
"""Of all recorded items: the models of a young project change faster."""
_MIN_WEIGHT = 1 / 16
_OTHER_VERSION_WEIGHT = 0.3

# The weight of a prior against a source's outcomes, and of those against one label's.
_PRECISION_PRIOR_ITEMS = 6
_SAVINGS_PRIOR_ITEMS = 30


class _Prior(NamedTuple):
    shift: float
    precision: float
    savings: float


_PRIORS: dict[tuple[Source, LabelKind], _Prior] = {
    (Source.TAGGER, "entity"): _Prior(0.0, 0.7, 0.4),
    (Source.TEACHER, "entity"): _Prior(0.0, 0.7, 0.3),
    (Source.DICTIONARY, "entity"): _Prior(0.0, 0.7, 0.1),
    (Source.TAGGER, "relation"): _Prior(-0.3, 0.6, 0.1),
    # A precision below one half hides a teacher's relations until they have proved correct.
    (Source.TEACHER, "relation"): _Prior(-0.3, 0.3, 0.0),
    # These savings are added to the teacher's: a weak teacher only dilutes the tagger's scores.
    (Source.ENSEMBLE, "entity"): _Prior(0.0, 0.7, 0.05),
    (Source.ENSEMBLE, "relation"): _Prior(-0.3, 0.6, 0.05),
}


class Assessment(BaseModel):
    """One source's recent record for one label, shrunk toward its record for all labels."""

    model_config = ConfigDict(frozen=True)

    source: Source
    slope: float
    shift: float
    precision: float
    """Of the predictions whose probability is above one half."""
    predicted_count: int
    """The number of those predictions."""
    savings: float
    """The correct minus the wrong ones, as a fraction of the annotated items."""

    @property
    def is_eligible(self) -> bool:
        return self.precision > BREAK_EVEN_PROBABILITY

    @property
    def min_score(self) -> float:
        """The source's own score at which a prediction breaks even."""
        return float(compute_sigmoid(-self.shift / self.slope))

    def compute_probability(self, score: float) -> float:
        """Return the probability that a prediction with `score` is correct."""
        return float(compute_sigmoid(self.slope * compute_log_odds(score) + self.shift))


class LabelRanking(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: LabelKind
    label: str | None
    assessments: list[Assessment]
    """The highest savings first."""


class Selection(BaseModel):
    model_config = ConfigDict(frozen=True)

    rankings: list[LabelRanking]
    defaults: dict[LabelKind, list[Assessment]]
    """The ranking of a label that no recent record has."""

    def find_assessment(
        self, kind: LabelKind, label: str | None, sources: Collection[Source]
    ) -> Assessment | None:
        """Return the best of `sources` for `label`, or None if none of them is eligible."""
        ranking = self._assessments.get((kind, label), self.defaults[kind])
        return next((a for a in ranking if a.source in sources and a.is_eligible), None)

    @cached_property
    def _assessments(self) -> dict[tuple[LabelKind, str | None], list[Assessment]]:
        return {(ranking.kind, ranking.label): ranking.assessments for ranking in self.rankings}


def fit_selection(records: Sequence[TaskRecord], tagger_version: str | None = None) -> Selection:
    """Rank the sources for each label.

    Args:
        records: In the order of annotation. With none, the priors decide.
        tagger_version: The champion. The outcomes of other versions weigh less.
    """
    weighted_records = _weigh_records(records)
    rankings, defaults = [], {}
    for kind in KINDS:
        outcomes = {
            source: _weigh_outcomes(weighted_records, source, kind, tagger_version)
            for source in Source
            if (source, kind) in _PRIORS
        }
        labels = _list_labels([task for tasks in outcomes.values() for task, _ in tasks])
        columns: dict[Source, list[Assessment]] = {}
        for source, tasks in outcomes.items():
            prior = _PRIORS[source, kind]
            if source is Source.ENSEMBLE:
                prior = prior._replace(savings=prior.savings + columns[Source.TEACHER][-1].savings)
            columns[source] = _assess_source(source, prior, tasks, labels)
        *rows, defaults[kind] = (
            sorted(row, key=lambda assessment: -assessment.savings)
            for row in zip(*columns.values(), strict=True)
        )
        rankings += [
            LabelRanking(kind=kind, label=label, assessments=row)
            for label, row in zip(labels, rows, strict=True)
        ]
    return Selection(rankings=rankings, defaults=defaults)


def _weigh_records(records: Sequence[TaskRecord]) -> list[tuple[TaskRecord, float]]:
    # A task without any item also ages the earlier ones.
    sizes = [max(record.item_count, 1) for record in records]
    half_life = min(max(_HALF_LIFE_FRACTION * sum(sizes), MIN_HALF_LIFE_ITEMS), MAX_HALF_LIFE_ITEMS)
    weighted_records, weight = [], 1.0
    for record, size in zip(reversed(records), reversed(sizes), strict=True):
        if weight < _MIN_WEIGHT:
            break
        weighted_records.append((record, weight))
        weight *= 0.5 ** (size / half_life)
    return weighted_records


def _weigh_outcomes(
    weighted_records: Sequence[tuple[TaskRecord, float]],
    source: Source,
    kind: LabelKind,
    tagger_version: str | None,
) -> list[tuple[SourceOutcomes, float]]:
    tasks = []
    for record, weight in weighted_records:
        if outcomes := record.outcomes.get((source, kind)):
            is_outdated = (
                source in (Source.TAGGER, Source.ENSEMBLE)
                and record.latest_tagger_version != tagger_version
            )
            tasks.append((outcomes, weight * _OTHER_VERSION_WEIGHT if is_outdated else weight))
    return tasks


def _list_labels(tasks: Sequence[SourceOutcomes]) -> list[str | None]:
    labels = {label for task in tasks for label in task.gold_counts}
    labels.update(outcome.label for task in tasks for outcome in task.predicted)
    return sorted(labels, key=lambda label: label or "")


def _assess_source(
    source: Source,
    prior: _Prior,
    tasks: Sequence[tuple[SourceOutcomes, float]],
    labels: Sequence[str | None],
) -> list[Assessment]:
    """Return an assessment for each of `labels`, and a last one for any other label."""
    size = len(labels) + 1
    label_ids = {label: index for index, label in enumerate(labels)}
    rows = [
        (label_ids[label], score, is_correct, weight)
        for task, weight in tasks
        for label, score, is_correct in task.predicted
    ]
    label_column, scores, is_correct, weights = np.array(rows, dtype=np.float64).reshape(-1, 4).T
    indices = label_column.astype(np.int64)
    slope, _, shifts = fit_recalibration(scores, is_correct, weights, indices, size, prior.shift)

    is_shown = slope * compute_log_odds(scores) + shifts[indices] > 0
    predicted = np.bincount(indices, weights * is_shown, size)
    correct = np.bincount(indices, weights * is_shown * is_correct, size)
    gold_weights: Counter[str | None] = Counter()
    for task, weight in tasks:
        gold_weights.update({label: weight * count for label, count in task.gold_counts.items()})
    gold = np.array([*(gold_weights[label] for label in labels), 0])
    return [
        Assessment(
            source=source,
            slope=slope,
            shift=shift,
            precision=precision,
            predicted_count=count,
            savings=savings,
        )
        for shift, precision, count, savings in zip(
            shifts.tolist(),
            _shrink_ratios(correct, predicted, prior.precision, _PRECISION_PRIOR_ITEMS),
            np.bincount(indices[is_shown], minlength=size).tolist(),
            _shrink_ratios(2 * correct - predicted, gold, prior.savings, _SAVINGS_PRIOR_ITEMS),
            strict=True,
        )
    ]


def _shrink_ratios(
    numerators: np.ndarray, denominators: np.ndarray, prior: float, weight: float
) -> list[float]:
    """Return each label's ratio, shrunk toward the overall one, which is shrunk toward `prior`."""
    overall = (numerators.sum() + weight * prior) / (denominators.sum() + weight)
    return list(((numerators + weight * overall) / (denominators + weight)).tolist())
