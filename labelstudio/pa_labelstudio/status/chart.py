"""The coordinates of the learning curve's SVG: F1 over the logarithm of the annotated tasks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pa_labelstudio.status.learning_curve import Point
from pa_model.evaluation.bootstrap import Estimate

PLOT_WIDTH, PLOT_HEIGHT = 320, 160
_MARGIN = 20
_MIN_TICK_DISTANCE = 36
_SERIES_OFFSET = 3
"""Keeps the two intervals of one point apart."""


class Marker(NamedTuple):
    x: float
    y: float
    low_y: float
    high_y: float
    point: Point
    estimate: Estimate


class Chart(NamedTuple):
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, int]]
    series: dict[str, list[Marker]]
    """By label kind."""


def build_chart(points: Sequence[Point]) -> Chart:
    """Lay out one or more points, which are in the order of `annotated_count`."""
    first, last = (math.log(point.annotated_count) for point in (points[0], points[-1]))
    chart = Chart([], [(_get_y(f1 / 100), f1) for f1 in range(0, 101, 25)], {})
    for point in reversed(points):
        fraction = (
            (math.log(point.annotated_count) - first) / (last - first) if last > first else 0.5
        )
        x = round(_MARGIN + fraction * (PLOT_WIDTH - 2 * _MARGIN), 1)
        if not chart.x_ticks or chart.x_ticks[-1][0] - x >= _MIN_TICK_DISTANCE:
            chart.x_ticks.append((x, point.annotated_count))
        for kind, estimate, offset in [
            ("entity", point.entity_f1, -_SERIES_OFFSET),
            ("relation", point.relation_f1, _SERIES_OFFSET),
        ]:
            if estimate:
                y, low_y, high_y = map(_get_y, (estimate.value, estimate.low, estimate.high))
                marker = Marker(x + offset, y, low_y, high_y, point, estimate)
                chart.series.setdefault(kind, []).append(marker)
    return chart


def _get_y(f1: float) -> float:
    return round(PLOT_HEIGHT * (1 - f1), 1)
