import json

import pytest
from support.tagging import NEWS, make_document

from pa_model import ArcloopError, Document, Entity, Relation
from pa_model.document import Triple
from pa_model.evaluation import Counts, count_matches, evaluate

TEXT = "Norvex owns Talmo and Brix"
COMPANIES = [("Norvex", "ORG"), ("Talmo", "ORG"), ("Brix", "ORG")]


def make_company_document(*relations):
    return make_document(TEXT, COMPANIES, relations)


def count_relations(gold, predicted, *options):
    return count_matches([gold], [predicted], *options)[0].relations


def test_counts_add_up():
    counts = Counts(1, 1, 3) + Counts(1, 3, 5)
    assert (counts.precision, counts.recall, counts.f1) == (0.5, 0.25, pytest.approx(1 / 3))
    assert Counts().f1 == Counts().precision == Counts().recall == 0


def test_strict_needs_entity_labels_and_boundaries_does_not():
    predicted = make_document(TEXT, [("Talmo", "PER"), ("Norvex", "ORG")], [(1, "owns", 0)])
    (strict,) = count_matches([make_company_document((0, "owns", 1))], [predicted])
    assert (strict.entities, strict.relations) == (Counts(1, 2, 3), Counts(0, 1, 1))
    assert count_relations(
        make_company_document((0, "owns", 1)), predicted, "boundaries"
    ) == Counts(1, 1, 1)


def test_surface_takes_any_occurrence_once():
    spans = [Entity(start=start, end=start + 1, label="X") for start in (0, 2, 4)]
    gold, predicted = (
        Document(
            text="a b b",
            entities=spans,
            relations=[Relation(head=0, tail=t, label="r") for t in tails],
        )
        for tails in ([1], [2, 2])
    )
    assert count_relations(gold, predicted) == Counts(0, 1, 1)
    assert count_relations(gold, predicted, "surface") == Counts(1, 1, 1)


def test_direction_matters_unless_the_label_is_symmetric():
    gold, predicted = make_company_document((0, "owns", 1)), make_company_document((1, "owns", 0))
    assert count_relations(gold, predicted) == Counts(0, 1, 1)
    assert count_relations(gold, predicted, "strict", ["owns"]) == Counts(1, 1, 1)


def test_an_unlabeled_relation_counts_neither_way():
    gold = make_company_document((0, None, 1), (0, "owns", 2))
    assert count_relations(gold, make_company_document((0, "owns", 1), (0, "owns", 2))) == Counts(
        1, 1, 1
    )
    assert count_relations(gold, make_company_document((1, None, 2))) == Counts(0, 0, 1)


def test_relations_are_one_type_when_none_has_a_label():
    assert count_relations(
        make_company_document((0, None, 1)), make_company_document((0, None, 1), (0, None, 2))
    ) == Counts(1, 2, 1)


@pytest.mark.parametrize("mode", ["strict", "boundaries", "surface"])
def test_gold_that_is_not_in_the_text_is_a_false_negative(mode):
    unplaced = [Triple(head="Norvex", tail="Quill", label="owns")]
    gold = make_document(TEXT, COMPANIES, [(0, "owns", 1)], unplaced=unplaced)
    assert count_relations(gold, make_company_document((0, "owns", 1)), mode) == Counts(1, 1, 2)


def test_different_texts_are_rejected():
    with pytest.raises(ArcloopError, match="same order"):
        count_matches(NEWS, NEWS[::-1])


def test_slices_and_calibration():
    gold = [
        make_company_document((0, "owns", 1), (0, "owns", 2)),
        make_company_document((0, "owns", 1), (1, "pays", 0)),
        NEWS[0],
    ]
    scored = [Relation(head=0, tail=1, label="owns", score=0.9)]
    predicted = [document.model_copy(update={"relations": scored}) for document in gold[:2]]
    wrong = [Relation(head=1, tail=0, label="owns", score=0.4)]
    evaluation = evaluate(gold, [*predicted, NEWS[0].model_copy(update={"relations": wrong})])
    assert evaluation.relations_by_label == {"owns": Counts(2, 3, 4), "pays": Counts(0, 0, 1)}
    assert evaluation.entities_by_label == {"ORG": Counts(8, 8, 8)}
    assert evaluation.relations_by_overlap == {
        "none": Counts(0, 1, 1),
        "shared entity": Counts(1, 1, 2),
        "shared pair": Counts(1, 1, 2),
    }
    assert evaluation.relations_by_distance == {"0-1": Counts(2, 3, 4), "2-4": Counts(0, 0, 1)}
    assert evaluation.calibration_error == pytest.approx((2 * 0.1 + 0.4) / 3)
    assert json.loads(json.dumps(evaluation.as_dict()))["strict"]["relations"]["f1"] == 0.5


def test_entity_only_gold_scores_entities_and_no_relations():
    predicted = make_company_document((0, "owns", 1))
    (counts,) = count_matches([Document(text=TEXT, entities=predicted.entities)], [predicted])
    assert (counts.entities, counts.relations) == (Counts(3, 3, 3), Counts())
    assert count_relations(make_company_document(), predicted) == Counts(0, 1, 0)


@pytest.mark.parametrize("mode", ["strict", "boundaries", "surface"])
def test_disputed_items_count_neither_way(mode):
    predicted = make_company_document((0, "owns", 1), (0, "owns", 2), (1, "owns", 0))
    gold = Document(
        text=TEXT,
        entities=predicted.entities[:2],
        relations=[],
        disputed_entities=predicted.entities[2:],
        disputed_relations=predicted.relations[:1],
    )
    (counts,) = count_matches([gold], [predicted], mode)
    assert (counts.entities, counts.relations) == (Counts(2, 2, 2), Counts(0, 1, 0))
