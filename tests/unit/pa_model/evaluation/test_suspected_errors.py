import random

import pytest
from support.corpus import TINY, make_corpus, make_sentence

from benchmarks.annotation_quality import (
    predict_out_of_sample,
    score_suspected_errors,
    simulate_annotator,
)
from pa_model import Document, Entity, Relation, TrainConfig
from pa_model.evaluation import folds
from pa_model.evaluation.annotation_statistics import AnnotationStatistics
from pa_model.evaluation.suspected_errors import (
    describe_suspected_error,
    find_suspected_errors,
    rank_errors,
)

CORPUS = make_corpus(200, ["owns", "supplies"])
STATISTICS = AnnotationStatistics(zip(CORPUS, CORPUS, strict=True))
OWNS = make_sentence("Norvex", "owns", "Talmar Group", opening="x " * 200)
HEAD, TAIL = OWNS.entities
REVERSE = Relation(head=1, tail=0, label="owns")


def describe_errors(annotation, prediction=OWNS, statistics=STATISTICS):
    errors = find_suspected_errors(annotation, prediction, statistics)
    return list(map(describe_suspected_error, errors))


def replace_fields(**fields):
    return OWNS.model_copy(update=fields)


@pytest.mark.parametrize(
    ("fields", "description"),
    [
        ({"relations": [REVERSE]}, "Reversed relation: Talmar Group → owns → Norvex; expected Nor"),
        ({"relations": [Relation(head=0, tail=1, label="supplies")]}, "Wrong relation label: "),
        ({"relations": []}, "Missing relation: Norvex → owns → Talmar Group"),
        ({"relations": [*OWNS.relations, REVERSE]}, "Unlikely relation: Talmar Group → owns"),
        ({"entities": [HEAD], "relations": []}, "Missing entity: Talmar Group (ORG)"),
        (
            {"entities": [HEAD, TAIL, Entity(start=407, end=411, label="ORG")]},
            "Unlikely entity: owns",
        ),
        (
            {"entities": [HEAD, TAIL.model_copy(update={"end": 418})]},
            "Wrong entity boundary: Talmar (",
        ),
        ({"entities": [HEAD, TAIL.model_copy(update={"label": "LOC"})]}, "Wrong entity label: "),
    ],
)
def test_each_mistake_is_one_error_with_its_passage(fields, description):
    (error,) = find_suspected_errors(replace_fields(**fields), OWNS, STATISTICS)
    assert describe_suspected_error(error).startswith(description)
    passage = "".join(segment.text for segment in error.passage)
    assert passage.startswith("…") and passage.endswith("Norvex owns Talmar Group.")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"relations": [], "disputed_relations": OWNS.relations},
        {"relations": [], "entities": [HEAD], "disputed_entities": [TAIL]},
        {"relations": [Relation(head=0, tail=1, label=None)]},
    ],
)
def test_correct_disputed_and_unlabeled_items_are_not_suspected(fields):
    assert describe_errors(replace_fields(**fields)) == []


def test_a_symmetric_relation_is_not_reversed():
    statistics = AnnotationStatistics(zip(CORPUS, CORPUS, strict=True), {"owns"})
    assert describe_errors(replace_fields(relations=[REVERSE]), OWNS, statistics) == []


def test_a_model_that_is_usually_wrong_raises_no_alarm():
    dropped = [document.model_copy(update={"relations": []}) for document in CORPUS]
    for annotations, predictions in ((CORPUS, dropped), (dropped, CORPUS)):
        statistics = AnnotationStatistics(zip(annotations, predictions, strict=True))
        assert describe_errors(annotations[0], predictions[0], statistics) == []


def test_entity_types_reveal_errors_without_a_model_and_spare_a_rare_label():
    typed = replace_fields(entities=[HEAD, TAIL.model_copy(update={"label": "LOC"})])
    rare, reverse, relabeled = (
        typed.model_copy(update={"relations": [Relation(head=head, tail=1 - head, label=label)]})
        for head, label in ((0, "founded_in"), (1, "owns"), (0, "supplies"))
    )
    supplies = [make_sentence("A", "supplies", "B")] * 100
    documents = [*[typed] * 100, *supplies, rare, reverse, relabeled]
    statistics = AnnotationStatistics((document, None) for document in documents)
    errors = [find_suspected_errors(d, None, statistics) for d in (typed, rare, reverse, relabeled)]
    assert [[(e.type, e.expected.label) for e in own] for own in errors] == [
        [],
        [],
        [("direction", "owns")],
        [("label", "owns")],
    ]


def test_a_frequent_type_does_not_hide_the_others():
    reverse, missing = (
        find_suspected_errors(replace_fields(relations=relations), OWNS, STATISTICS)[0]
        for relations in ([REVERSE], [])
    )
    ranked = rank_errors([missing, *[reverse] * 100], 20)
    assert ranked[0] == reverse and missing in ranked and len(ranked) == 20


def test_a_fold_never_trains_on_a_held_out_text_and_has_a_bounded_size(monkeypatch):
    monkeypatch.setattr(folds, "MAX_TRAINING_CHARACTERS", 1000)
    documents = [*CORPUS, *(Document(text=document.text.upper()) for document in CORPUS)]
    fold = folds.plan_fold(documents, documents)
    assert len(fold.held_out) == 200
    assert not {d.text.lower() for d in fold.training} & {d.text.lower() for d in fold.held_out}
    assert 1000 <= sum(len(document.text) for document in fold.training) < 1050
    assert len(folds.plan_fold(documents, CORPUS[:3]).held_out) == 6


def test_cross_fitting_on_noisy_annotations_finds_each_kind_of_mistake():
    annotations = simulate_annotator(CORPUS, 0.1, random.Random(0))
    predictions = predict_out_of_sample([a.document for a in annotations], TrainConfig(**TINY))
    result = score_suspected_errors(annotations, predictions)
    assert result["listed_by_mistake"].keys() == {"reversed", "relabeled", "dropped"}
    assert result["listed_and_real"] >= 0.6 * result["listed"]
