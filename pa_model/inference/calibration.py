"""Converts the network's probabilities into calibrated scores, and applies the threshold."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel, ConfigDict

from pa_model.config import BILSTM, TrainConfig
from pa_model.inference.tables import FloatArray, GroupPrediction
from pa_model.text.windows import IntArray

_EPSILON = 1e-6


class PlattScaling(BaseModel):
    """A linear function in log-odds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    slope: float = 1.0
    shift: float = 0.0
    power: float = 1.0
    """The exponent of the support. Errors are correlated, so a plain product is too low."""

    def scale_probabilities(
        self, probabilities: FloatArray, supports: FloatArray | float = 1.0
    ) -> FloatArray:
        """`supports` are the probabilities that the entities of each relation are correct."""
        odds_against = np.exp(-self.slope * compute_log_odds(probabilities) - self.shift)
        return np.asarray(supports**self.power / (1 + odds_against))


class Calibration(BaseModel):
    """A relation's score is its own scaled probability, supported by its entities' scores."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    entities: PlattScaling = PlattScaling(slope=0.55, shift=-0.6)
    relations: PlattScaling = PlattScaling(slope=0.5, shift=-0.1)
    threshold: float = 0.25

    def calibrate_prediction(self, prediction: GroupPrediction) -> GroupPrediction:
        """Return calibrated scores, and only the relations that reach the threshold."""
        entity_scores = self.entities.scale_probabilities(prediction.entities.scores)
        relations = prediction.relations
        supports = compute_supports(entity_scores, relations.heads, relations.tails)
        scores = self.relations.scale_probabilities(relations.scores, supports)
        relations = replace(relations, scores=scores)[scores >= self.threshold]
        # An entity is correct whenever one of its relations is. A given entity's NaN propagates.
        with np.errstate(invalid="ignore"):
            for indices in (relations.heads, relations.tails):
                np.maximum.at(entity_scores, indices, relations.scores)
        entities = replace(prediction.entities, scores=entity_scores)
        return replace(prediction, entities=entities, relations=relations)


def get_default_calibration(config: TrainConfig) -> Calibration:
    """Return the calibration of a model without validation data, which is also a fit's prior."""
    if config.encoder == BILSTM:
        return Calibration()
    # A pretrained encoder memorizes a small training set, and so is overconfident.
    # These values approximate its fitted ones after 100 sentences.
    return Calibration(
        entities=PlattScaling(slope=0.52, shift=-0.95),
        relations=PlattScaling(slope=0.35, shift=-0.38, power=0.88),
        threshold=0.2,  # Half the best F1, between an easy corpus and a hard one.
    )


def compute_supports(entity_scores: FloatArray, heads: IntArray, tails: IntArray) -> FloatArray:
    """Return the product of each relation's entity scores. A given entity counts as correct."""
    scores = np.nan_to_num(entity_scores, nan=1.0)
    return np.asarray(scores[heads] * np.where(heads == tails, 1.0, scores[tails]))


def compute_log_odds(probabilities: FloatArray) -> FloatArray:
    return np.log((probabilities + _EPSILON) / (1 - probabilities + _EPSILON))
