"""Predicts annotated documents with a temporary model that was not trained on them."""

from math import ceil

from pa_model.config import TrainConfig, resolve_config
from pa_model.document import Document, Entity
from pa_model.evaluation.folds import Fold
from pa_model.evaluation.matching import EntityKey, index_entities
from pa_model.models.supervised.model import SupervisedModel
from pa_model.training.run import train

EPOCH_FRACTION = 0.25
"""A short schedule is cheaper, and ends before the model memorizes the annotation errors."""
MIN_RELATION_SCORE = 0.02
"""Lower than a model's threshold, since a low score is the evidence against a relation."""


def predict_fold(fold: Fold, config: TrainConfig | None = None) -> list[Document]:
    """Train on `fold.training`, and return a prediction for each of `fold.held_out`.

    Relations are scored between the annotated entities. An annotated entity that the model did
    not predict is included with the score 0.

    Raises:
        InputError: The training documents have no entities.
        ModelError: The encoder cannot be loaded, or training diverged.
    """
    config = resolve_config(config, fold.training)
    schedule = {"usual_epochs": ceil(config.usual_epochs * EPOCH_FRACTION)}
    trained = train(fold.training, [], config.model_copy(update=schedule)).model
    assert isinstance(trained, SupervisedModel)
    calibration = trained.calibration.model_copy(update={"threshold": MIN_RELATION_SCORE})
    model = SupervisedModel(trained.tagger, calibration)
    with_given_entities = model.extract(fold.held_out, keep_entities=True)
    return list(map(_merge_predictions, model.extract(fold.held_out), with_given_entities))


def _merge_predictions(from_text: Document, with_given_entities: Document) -> Document:
    predicted = index_entities(from_text)
    keys = [EntityKey(e.start, e.end, e.label) for e in with_given_entities.entities]
    entities = [
        predicted.pop(key, Entity(start=key.start, end=key.end, label=key.label, score=0))
        for key in keys
    ]
    return with_given_entities.model_copy(update={"entities": [*entities, *predicted.values()]})
