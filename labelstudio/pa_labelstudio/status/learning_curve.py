"""The learning curve, and whether it says that more annotation would help."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pa_labelstudio.projects.state import LabelStatus, SuggestionReport
from pa_model.evaluation.bootstrap import MIN_SIGNIFICANT_DOCUMENTS, Estimate
from pa_platform.retraining.result import RetrainingResult
from pa_platform.suggestions.record import Source

MIN_LABEL_EXAMPLES = 50
"""A rule of thumb: a label with fewer examples is listed as short of them."""
NEGLIGIBLE_GAIN = 0.02


class CurveBasis(StrEnum):
    SUBMISSIONS = "submissions"
    """Predictions that preceded their annotations, with intervals."""
    HELD_OUT = "held_out"
    """The gate's scores of the promoted versions, which have no intervals."""


class Trend(StrEnum):
    RISING = "rising"
    FLAT = "flat"
    UNCERTAIN = "uncertain"


class Point(NamedTuple):
    annotated_count: int
    entity_f1: Estimate
    relation_f1: Estimate | None
    is_teacher: bool = False


class Gain(NamedTuple):
    """The change in F1 between two points. Its intervals treat the points as independent."""

    before_count: int
    after_count: int
    entity_f1: Estimate
    relation_f1: Estimate | None

    @property
    def trend(self) -> Trend:
        changes = [change for change in (self.entity_f1, self.relation_f1) if change]
        if any(change.low > 0 for change in changes):
            return Trend.RISING
        return Trend.FLAT if all(c.high < NEGLIGIBLE_GAIN for c in changes) else Trend.UNCERTAIN


@dataclass(frozen=True)
class LearningCurve:
    basis: CurveBasis
    points: list[Point]
    """By `annotated_count`."""

    def compute_last_gain(self) -> Gain | None:
        """Return what the tagger gained over about the last doubling, if two points span one."""
        points = [point for point in self.points if not point.is_teacher]
        if len(points) < 2:
            return None
        after, *earlier = reversed(points)
        before = min(earlier, key=lambda p: abs(_count_doublings(p, after) - 1))
        if _count_doublings(before, after) < 0.5:
            return None
        return Gain(
            before.annotated_count,
            after.annotated_count,
            _subtract_estimates(after.entity_f1, before.entity_f1),
            _subtract_estimates(after.relation_f1, before.relation_f1)
            if after.relation_f1 and before.relation_f1
            else None,
        )


def build_learning_curve(
    suggestions: SuggestionReport, results: Sequence[RetrainingResult]
) -> LearningCurve:
    """Use the scored submissions, unless only the held-out scores span a doubling."""
    points = [
        Point(
            max((point.start + point.end + 1) // 2, 1),
            point.accuracy.entity_f1,
            point.accuracy.relation_f1,
            is_teacher=point.accuracy.source != Source.TAGGER,
        )
        for point in suggestions.learning_curve
        if point.accuracy.task_count >= MIN_SIGNIFICANT_DOCUMENTS
    ]
    submissions = LearningCurve(CurveBasis.SUBMISSIONS, points)
    held_out = LearningCurve(CurveBasis.HELD_OUT, _list_held_out_points(results))
    if submissions.compute_last_gain() or (points and not held_out.compute_last_gain()):
        return submissions
    return held_out


def list_scarce_labels(suggestions: SuggestionReport) -> list[LabelStatus]:
    """Return the labels with fewer than `MIN_LABEL_EXAMPLES` examples, the fewest first."""
    scarce = [row for row in suggestions.labels if row.example_count < MIN_LABEL_EXAMPLES]
    return sorted(scarce, key=lambda row: row.example_count)


def _list_held_out_points(results: Sequence[RetrainingResult]) -> list[Point]:
    def get_score(result: RetrainingResult, name: str) -> Estimate:
        return Estimate(*[result.gate.scores[name]] * 3)

    latest = {r.document_count: r for r in results if r.promoted and r.gate.scores}
    return [
        Point(count, get_score(result, "entity_f1"), get_score(result, "relation_f1"))
        for count, result in sorted(latest.items())
    ]


def _count_doublings(before: Point, after: Point) -> float:
    return math.log2(after.annotated_count / before.annotated_count)


def _subtract_estimates(after: Estimate, before: Estimate) -> Estimate:
    value = after.value - before.value
    return Estimate(
        value,
        value - math.hypot(after.value - after.low, before.high - before.value),
        value + math.hypot(after.high - after.value, before.value - before.low),
    )
