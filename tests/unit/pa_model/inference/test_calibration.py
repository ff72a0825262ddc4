import random

import numpy as np
import pytest
from support.tagging import NEWS

from pa_model import Document, Relation
from pa_model.config import PRESETS
from pa_model.evaluation import evaluate
from pa_model.inference.calibration import Calibration, PlattScaling, get_default_calibration
from pa_model.inference.tables import GroupPrediction, RelationTable, SpanTable
from pa_model.training.calibration_fitting import fit_calibration


def calibrate_document(calibration, document):
    """Calibrate a document that has two entities and one relation from the first to the second."""
    indices = np.arange(2)
    entities = SpanTable(*[indices] * 4, np.array([e.score for e in document.entities], float))
    score = np.array([document.relations[0].score])
    relations = RelationTable(indices[:1], indices[1:], indices[:1], score)
    calibrated = calibration.calibrate_prediction(GroupPrediction(None, entities, relations, None))
    entity_scores = [None if np.isnan(s) else s for s in calibrated.entities.scores]
    update = {
        "entities": [
            entity.model_copy(update={"score": score})
            for entity, score in zip(document.entities, entity_scores, strict=True)
        ],
        "relations": [
            document.relations[0].model_copy(update={"score": score})
            for score in calibrated.relations.scores
        ],
    }
    return document.model_copy(update=update)


def make_overconfident_predictions(count, rng):
    """Gold documents, and uncalibrated whose scores are overconfident."""
    gold, uncalibrated = [], []
    for _ in range(count):
        truth = rng.uniform(0.05, 0.95)
        relation = Relation(
            head=0,
            tail=1,
            label="owns",
            score=PlattScaling(slope=4, shift=2).scale_probabilities(truth),
        )
        uncalibrated.append(make_scored_document(relation.score, 1.0, 1.0))
        related = rng.random() < truth
        gold.append(NEWS[0] if related else NEWS[0].model_copy(update={"relations": []}))
    return gold, uncalibrated


def test_fitting_makes_scores_mean_what_they_say():
    rng = random.Random(0)
    calibration = fit_calibration(Calibration(), *make_overconfident_predictions(1000, rng))
    gold, uncalibrated = make_overconfident_predictions(2000, rng)
    assert calibration.relations.slope == pytest.approx(0.25, abs=0.05)
    assert calibration.threshold == pytest.approx(0.37, abs=0.03)
    assert evaluate(gold, uncalibrated).calibration_error > 0.15
    assert (
        evaluate(gold, [calibrate_document(calibration, d) for d in uncalibrated]).calibration_error
        < 0.05
    )


def test_a_few_documents_do_not_move_the_threshold():
    calibration = fit_calibration(
        Calibration(), *make_overconfident_predictions(5, random.Random(0))
    )
    assert calibration.threshold == Calibration().threshold


def make_scored_document(relation_score, *entity_scores):
    entities = [
        entity.model_copy(update={"score": score})
        for entity, score in zip(NEWS[0].entities, entity_scores, strict=False)
    ]
    relation = Relation(head=0, tail=1, label="owns", score=relation_score)
    return NEWS[0].model_copy(update={"entities": entities, "relations": [relation]})


def test_entities_that_are_wrong_together_are_counted_once():
    rng = random.Random(0)
    truths = [rng.uniform(0.1, 0.9) for _ in range(2000)]
    uncalibrated = [make_scored_document(0.99, truth, truth) for truth in truths]
    gold = [
        NEWS[0] if rng.random() < t else Document(text=NEWS[0].text, entities=[], relations=[])
        for t in truths
    ]
    calibration = fit_calibration(Calibration(), gold, uncalibrated)
    assert calibration.relations.power == pytest.approx(0.5, abs=0.1)
    assert calibrate_document(calibration, make_scored_document(0.99, 0.6, 0.6)).relations[
        0
    ].score == pytest.approx(0.6, abs=0.05)


def test_a_likely_relation_raises_the_score_of_its_entity():
    calibration = Calibration(entities=PlattScaling(), relations=PlattScaling(power=0.5))
    document = calibrate_document(calibration, make_scored_document(0.9, 1.0, 0.36))
    assert document.relations[0].score == pytest.approx(0.54, abs=1e-4)
    assert [entity.score for entity in document.entities] == pytest.approx([1, 0.54], abs=1e-4)
    given = calibrate_document(calibration, make_scored_document(0.9, None, None))
    assert [entity.score for entity in given.entities] == [None, None]


def test_without_tuning_a_pretrained_encoder_is_trusted_less():
    uncalibrated = make_scored_document(0.99, 0.99, 0.99)
    small, fast = (
        calibrate_document(get_default_calibration(PRESETS[name]), uncalibrated)
        for name in ("small", "fast")
    )
    assert small.relations[0].score < fast.relations[0].score < 0.99


def test_a_relation_scores_no_higher_than_its_entities():
    uncalibrated = make_scored_document(0.5, 0.8, 0.8)
    plain = Calibration(entities=PlattScaling(), relations=PlattScaling(), threshold=0.3)
    assert calibrate_document(plain, uncalibrated).relations[0].score == pytest.approx(
        0.32, abs=1e-4
    )
    assert (
        calibrate_document(plain.model_copy(update={"threshold": 0.4}), uncalibrated).relations
        == []
    )
