"""Fits the probability that a source's prediction is correct, from its score and its label."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.float64]

MIN_SLOPE = 0.2
"""A higher score never lowers the probability, whatever a few outcomes suggest."""
_SLOPE_DEVIATION = 0.4
_SHIFT_DEVIATION = 0.7
_LABEL_SHIFT_DEVIATION = 0.4
_MAX_SCORE = 0.99
_MAX_ITERATIONS = 50
_TOLERANCE = 1e-3


class Recalibration(NamedTuple):
    """A linear function in log-odds, with one shift for each label."""

    slope: float
    shift: float
    """The shift of a label that has no outcomes."""
    label_shifts: FloatArray


def fit_recalibration(
    scores: FloatArray,
    is_correct: FloatArray,
    weights: FloatArray,
    label_indices: NDArray[np.int64],
    label_count: int,
    prior_shift: float,
) -> Recalibration:
    """Fit a logistic regression whose Gaussian prior takes the scores as they are.

    The prior also shrinks each label's shift toward the common one.

    Args:
        scores: The score of each outcome.
        is_correct: 1 or 0 for each outcome.
        weights: The weight of each outcome.
        label_indices: The label of each outcome, below `label_count`.
        label_count: The length of `label_shifts`.
        prior_shift: The prior mean of the common shift.
    """
    features = np.column_stack(
        [compute_log_odds(scores), np.ones(len(scores)), np.eye(label_count)[label_indices]]
    )
    means = np.array([1.0, prior_shift, *[0.0] * label_count])
    deviations = [_SLOPE_DEVIATION, _SHIFT_DEVIATION, *[_LABEL_SHIFT_DEVIATION] * label_count]
    precisions = np.array(deviations) ** -2.0
    # This bound on the Hessian makes every step an ascent, which Newton's method does not.
    inverse_bound = np.linalg.inv((features.T * weights / 4) @ features + np.diag(precisions))
    parameters = means
    for _ in range(_MAX_ITERATIONS):
        residuals = weights * (is_correct - compute_sigmoid(features @ parameters))
        step = inverse_bound @ (features.T @ residuals - precisions * (parameters - means))
        parameters = parameters + step
        if np.abs(step).max() < _TOLERANCE:
            break
    slope, shift = max(float(parameters[0]), MIN_SLOPE), float(parameters[1])
    return Recalibration(slope, shift, shift + parameters[2:])


def compute_log_odds(scores: ArrayLike) -> FloatArray:
    clipped = np.clip(scores, 1 - _MAX_SCORE, _MAX_SCORE)
    return np.asarray(np.log(clipped / (1 - clipped)))


def compute_sigmoid(log_odds: ArrayLike) -> FloatArray:
    return np.asarray((1 + np.tanh(np.divide(log_odds, 2))) / 2)
