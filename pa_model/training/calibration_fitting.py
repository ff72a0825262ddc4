"""Fits a calibration to validation documents."""

from collections.abc import Collection, Sequence
from math import exp, log

import numpy as np
import torch

from pa_model.document import Document, Relation
from pa_model.evaluation.matching import match_documents
from pa_model.inference.calibration import (
    Calibration,
    PlattScaling,
    compute_log_odds,
    compute_supports,
)
from pa_model.inference.tables import FloatArray
from pa_model.training.holdout import MIN_VALIDATION_ITEMS

PRIOR_WEIGHT = 2.0
"""The weight of the L2 penalty toward the prior, which matters when there is little data."""
MIN_THRESHOLD = 0.1


def fit_calibration(
    prior: Calibration,
    gold: Sequence[Document],
    uncalibrated: Sequence[Document],
    symmetric_labels: Collection[str] = (),
) -> Calibration:
    """Return the calibration under which the scores of `uncalibrated` best predict `gold`."""
    matches = match_documents(gold, uncalibrated, "strict", symmetric_labels)
    entity_outcomes = [
        (entity.score, 1.0, key in match.entities.gold)
        for match in matches
        for key, entity in match.entities.predicted.items()
    ]
    entity_scaling = _fit_scaling(prior.entities, np.array(entity_outcomes, float).reshape(-1, 3))

    relation_outcomes = []
    for match, document in zip(matches, uncalibrated, strict=True):
        scores = entity_scaling.scale_probabilities(
            np.array([entity.score for entity in document.entities], float)
        )
        relations = {k: r for k, r in match.relations.predicted.items() if isinstance(r, Relation)}
        heads, tails = (
            np.array([(r.head, r.tail) for r in relations.values()], int).reshape(-1, 2).T
        )
        supports = compute_supports(scores, heads, tails)
        relation_outcomes += [
            (relation.score, support, key in match.relations.gold)
            for (key, relation), support in zip(relations.items(), supports, strict=True)
        ]
    outcomes = np.array(relation_outcomes, float).reshape(-1, 3)
    relation_scaling = _fit_scaling(prior.relations, outcomes)

    threshold = prior.threshold
    gold_count = sum(len(match.relations.gold) for match in matches)
    if len(outcomes) and gold_count >= MIN_VALIDATION_ITEMS:
        probabilities, supports, is_correct = outcomes.T
        ranking = np.argsort(-relation_scaling.scale_probabilities(probabilities, supports))
        f1_scores = 2 * is_correct[ranking].cumsum() / (np.arange(len(ranking)) + 1 + gold_count)
        # For calibrated scores, half the best F1 is the threshold that attains it. That has far
        # less variance than the cutoff that happened to win on a few documents.
        threshold = max(MIN_THRESHOLD, float(f1_scores.max()) / 2)
    return Calibration(entities=entity_scaling, relations=relation_scaling, threshold=threshold)


def _fit_scaling(prior: PlattScaling, outcomes: FloatArray) -> PlattScaling:
    """`outcomes` is [predictions, 3]: the probability, its support, and whether it is correct."""
    if not len(outcomes):
        return prior
    log_odds = torch.from_numpy(compute_log_odds(outcomes[:, 0]))
    _, supports, is_correct = torch.from_numpy(outcomes).unbind(1)
    # Slope and power are fitted as logarithms, so that more evidence never lowers a score.
    initial = torch.tensor([log(prior.slope), prior.shift, log(prior.power)], dtype=torch.float64)
    parameters = initial.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([parameters], max_iter=50, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        log_slope, shift, log_power = parameters
        scores = supports ** log_power.exp() * (log_slope.exp() * log_odds + shift).sigmoid()
        loss = torch.nn.functional.binary_cross_entropy(scores, is_correct, reduction="sum")
        loss = loss + PRIOR_WEIGHT * (parameters - initial).square().sum()
        loss.backward()
        return loss.detach()

    optimizer.step(compute_loss)
    log_slope, shift, log_power = parameters.tolist()
    return PlattScaling(slope=exp(log_slope), shift=shift, power=exp(log_power))
