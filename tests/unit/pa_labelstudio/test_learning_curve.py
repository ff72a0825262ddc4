import pytest
from support.status_records import make_accuracy

from pa_labelstudio.projects.state import SuggestionReport
from pa_labelstudio.status.learning_curve import Trend, build_learning_curve
from pa_platform.suggestions.accuracy import CurvePoint
from pa_platform.suggestions.record import Source


def make_point(start, relation_f1, source=Source.TAGGER, **options):
    accuracy = make_accuracy(source, 0.8, relation_f1, **options)
    return CurvePoint(start=start, end=2 * start - 1, accuracy=accuracy)


def compute_gain(*points):
    return build_learning_curve(SuggestionReport(learning_curve=points), []).compute_last_gain()


@pytest.mark.parametrize(
    ("relation_f1", "margin", "expected"),
    [
        (0.6, 0.05, Trend.RISING),
        (0.55, 0.05, Trend.UNCERTAIN),
        (0.5, 0.05, Trend.UNCERTAIN),
        (0.5, 0.01, Trend.FLAT),
    ],
)
def test_a_trend_needs_intervals_that_support_it(relation_f1, margin, expected):
    gain = compute_gain(
        make_point(40, 0.5, margin=margin), make_point(80, relation_f1, margin=margin)
    )
    assert (gain.before_count, gain.after_count, gain.trend) == (60, 120, expected)


def test_neither_the_teacher_nor_a_few_tasks_make_a_gain():
    teacher, first = make_point(10, 0.1, Source.TEACHER), make_point(20, 0.3)
    assert compute_gain(teacher, first, make_point(40, 0.9, task_count=3)) is None
    assert compute_gain(teacher, first, make_point(40, 0.4)).relation_f1.value == pytest.approx(0.1)
