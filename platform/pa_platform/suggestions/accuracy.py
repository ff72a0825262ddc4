"""A source's F1 and the learning curve, from predictions that preceded their annotations."""

from collections.abc import Sequence
from itertools import groupby

from pydantic import BaseModel

from pa_model.evaluation.bootstrap import Estimate, estimate_f1
from pa_model.evaluation.counts import DocumentCounts
from pa_platform.suggestions.record import Source, TaskRecord

MIN_RECENT_TASKS = 20
MAX_RECENT_TASKS = 300
RECENT_FRACTION = 1 / 3
"""Of the annotated tasks. Earlier ones scored models that knew much less than the present one."""
FIRST_CURVE_POINT_TASKS = 10


class Accuracy(BaseModel):
    """Strict F1 with its 95% interval, from 0 to 1."""

    source: Source
    entity_f1: Estimate
    relation_f1: Estimate | None
    """None if no relation was annotated or predicted."""
    task_count: int
    preannotated_count: int
    """The tasks that started from a suggestion, whose annotations favor its source."""


class CurvePoint(BaseModel):
    """The accuracy of the live model while the project had `start` to `end` annotated tasks."""

    start: int
    end: int
    accuracy: Accuracy


def estimate_accuracy(records: Sequence[TaskRecord], source: Source) -> Accuracy | None:
    """Return the F1 of `source` on its recent records, or None if it has none."""
    scored = [record for record in records if source in record.latest_counts]
    if not scored:
        return None
    count = max(round(RECENT_FRACTION * records[-1].annotated_count), MIN_RECENT_TASKS)
    recent = scored[-min(count, MAX_RECENT_TASKS) :]
    return _compute_accuracy(recent, source, [record.latest_counts[source] for record in recent])


def build_learning_curve(records: Sequence[TaskRecord]) -> list[CurvePoint]:
    """Return a point for each doubling of the annotations: the tagger's, or else the teacher's."""
    points = []
    for _, group in groupby(records, key=lambda record: get_curve_index(record.annotated_count)):
        period = list(group)
        for source in (Source.TAGGER, Source.TEACHER):
            if scored := [record for record in period if source in record.predictions.by_source]:
                start, end = scored[0].annotated_count, scored[-1].annotated_count
                accuracy = _compute_accuracy(scored, source, [r.counts[source] for r in scored])
                points.append(CurvePoint(start=start, end=end, accuracy=accuracy))
                break
    return points


def get_curve_index(annotated_count: int) -> int:
    """Return 0 for 0 to 9 annotated tasks, 1 for 10 to 19, 2 for 20 to 39, and so on."""
    return (annotated_count // FIRST_CURVE_POINT_TASKS).bit_length()


def _compute_accuracy(
    records: Sequence[TaskRecord], source: Source, counts: Sequence[DocumentCounts]
) -> Accuracy:
    estimates = estimate_f1(counts)
    has_relations = any(c.relations.gold or c.relations.predicted for c in counts)
    return Accuracy(
        source=source,
        entity_f1=estimates.entities,
        relation_f1=estimates.relations if has_relations else None,
        task_count=len(records),
        preannotated_count=sum(record.is_preannotated for record in records),
    )
