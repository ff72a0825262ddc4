import pytest
from support.corpus import make_corpus
from support.stub_model import StubModel

from pa_model import Document, Entity, Relation
from pa_platform.retraining.gate import Rival, evaluate_candidate
from pa_platform.retraining.renaming import rename_labels
from pa_platform.retraining.result import GateReason, describe_gate_result

GOLD = make_corpus(80, ["owns"])


def compare(candidate, champion, documents=GOLD, **options):
    return evaluate_candidate(candidate, [Rival("champion", champion, **options)], documents)


def test_an_insignificant_loss_passes():
    result = compare(StubModel(GOLD[:6]), StubModel(GOLD[8:13]))
    assert (result.reason, result.is_best) == (GateReason.NOT_WORSE, False)
    assert result.scores["relation_f1"] == 55 / 60


def test_a_significant_loss_to_any_rival_fails():
    candidate, champion = StubModel(GOLD[:16]), Rival("champion", StubModel(GOLD[:16]))
    assert evaluate_candidate(candidate, [champion], GOLD).passed

    result = evaluate_candidate(candidate, [champion, Rival("best", StubModel())], GOLD)

    assert describe_gate_result(result) == (
        "worse than the best on 80 held-out documents: entity F1 100.0 against 100.0, "
        "relation F1 80.0 against 100.0"
    )


def test_documents_that_either_model_trained_on_are_not_compared():
    result = compare(StubModel(GOLD[:20], trained_on=GOLD[70:]), StubModel(trained_on=GOLD[:20]))
    assert (result.passed, result.document_count) == (True, 50)


@pytest.mark.parametrize("unseen_count", [0, 1, 2, 4])
@pytest.mark.parametrize("candidate", [StubModel(), StubModel(GOLD)])
def test_too_few_unseen_documents_decide_nothing(candidate, unseen_count):
    result = compare(candidate, StubModel(trained_on=GOLD[unseen_count:]))
    assert (result.reason, result.passed) == (GateReason.INSUFFICIENT_EVIDENCE, False)


def test_copies_of_one_text_count_once():
    assert (
        compare(StubModel(), StubModel(), GOLD[:1] * 9).reason is GateReason.INSUFFICIENT_EVIDENCE
    )


def test_a_large_drop_fails_even_if_few_documents_have_relations():
    documents = [*GOLD[:1], *GOLD[3:20:4]]
    assert compare(StubModel(GOLD), StubModel(), documents).reason is GateReason.WORSE


def test_too_little_evidence_against_the_best_version_skips_it():
    rivals = [Rival("champion", StubModel(GOLD)), Rival("best", StubModel(trained_on=GOLD[2:]))]
    assert evaluate_candidate(StubModel(GOLD), rivals, GOLD).passed


@pytest.mark.parametrize(
    ("candidate_errors", "champion_errors", "document_count", "expected"),
    [
        (0, 9, 9, GateReason.INSUFFICIENT_EVIDENCE),
        (0, 0, 10, GateReason.NOT_BETTER),
        (0, 1, 10, GateReason.NOT_BETTER),
        (0, 6, 10, GateReason.BETTER),
        (0, 0, 30, GateReason.NOT_WORSE),
        (1, 0, 30, GateReason.NOT_BETTER),
    ],
)
def test_a_model_from_outside_must_be_beaten(
    candidate_errors, champion_errors, document_count, expected
):
    candidate, champion = StubModel(GOLD[:candidate_errors]), StubModel(GOLD[:champion_errors])
    result = compare(candidate, champion, GOLD[:document_count], must_be_beaten=True)
    assert result.reason is expected


def test_symmetric_labels_match_in_either_direction():
    result = compare(StubModel(GOLD, symmetric=["owns"]), StubModel())
    assert result.passed and result.scores["relation_f1"] == 1


def test_an_older_rival_is_scored_under_the_new_label():
    class OldModel(StubModel):
        def extract(self, documents):
            return [rename_labels(document, {"owns": "has", "ORG": "CO"}) for document in documents]

    assert compare(StubModel(GOLD[:40]), OldModel()).passed
    renames = {"has": "owns", "CO": "ORG"}
    result = compare(StubModel(GOLD[:40]), OldModel(), renamed_labels=renames)
    assert result.reason is GateReason.WORSE
    assert result.scores["champion_entity_f1"] == result.scores["champion_relation_f1"] == 1


@pytest.mark.parametrize("trained_on", [(), GOLD])
def test_a_first_model_passes_unless_it_predicts_nothing(trained_on):
    empty = StubModel(omitted_fields=["relations", "entities"], trained_on=trained_on)
    assert evaluate_candidate(empty, [], GOLD).reason is GateReason.NO_PREDICTIONS
    result = evaluate_candidate(StubModel(trained_on=trained_on), [], GOLD)
    assert result.reason is GateReason.FIRST_MODEL and bool(result.scores) == (not trained_on)


def test_predicting_no_relations_fails_only_against_a_champion_that_finds_them():
    candidate = StubModel(omitted_fields=["relations"])
    assert compare(candidate, StubModel(omitted_fields=["relations"])).passed
    assert compare(candidate, StubModel()).reason is GateReason.WORSE


@pytest.mark.parametrize(
    ("candidate_error_count", "expected"), [(0, GateReason.NOT_WORSE), (1, GateReason.WORSE)]
)
def test_one_long_document_is_enough_for_a_comparison(candidate_error_count, expected):
    entities = [Entity(start=i, end=i + 1, label="X") for i in range(70)]
    relations = [Relation(head=i, tail=i + 1, label="next") for i in range(30)]
    documents = [Document(text="x" * 70, entities=entities, relations=relations)]
    candidate = StubModel(documents[:candidate_error_count])

    assert (
        evaluate_candidate(candidate, [Rival("champion", StubModel())], documents).reason
        is expected
    )
    seed = Rival("champion", StubModel(), must_be_beaten=True)
    assert (
        evaluate_candidate(candidate, [seed], documents).reason is GateReason.INSUFFICIENT_EVIDENCE
    )
