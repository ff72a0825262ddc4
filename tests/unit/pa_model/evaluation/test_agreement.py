import random
from typing import NamedTuple

import pytest
from support.corpus import make_sentence

from pa_model import Document, Entity, Relation
from pa_model.evaluation.agreement import (
    AgreementTracker,
    TaskAgreement,
    compare_annotators,
    compute_agreement,
)
from pa_model.evaluation.agreement_report import AgreementReport, describe_confusion

OWNS = make_sentence("Norvex", "owns", "Talmar Group")
HEAD, TAIL = OWNS.entities


class Annotation(NamedTuple):
    task_id: int
    annotator_id: int
    document: Document

    @property
    def annotator(self):
        return f"user{self.annotator_id}"


def replace_fields(**fields):
    return OWNS.model_copy(update=fields)


REVERSED = replace_fields(relations=[Relation(head=1, tail=0, label="owns")])
RELABELED = replace_fields(relations=[Relation(head=0, tail=1, label="supplies")])
DROPPED = replace_fields(relations=[])
SHORTENED = replace_fields(entities=[HEAD, Entity(start=12, end=18, label="ORG")])
RETYPED = replace_fields(entities=[HEAD, TAIL.model_copy(update={"label": "LOC"})])
VARIANTS = [OWNS, REVERSED, RELABELED, DROPPED, SHORTENED, RETYPED]


def annotate_task(*documents, task_id=1):
    return [Annotation(task_id, index, d) for index, d in enumerate(documents, 1)]


@pytest.mark.parametrize(
    ("other", "difference_type", "description"),
    [
        (REVERSED, "direction", "user3: Talmar Group → owns → Norvex"),
        (RELABELED, "label", "user3: Norvex → supplies → Talmar Group"),
        (DROPPED, "missing", "user3: not annotated"),
        (SHORTENED, "boundary", "user3: Talmar (ORG)"),
        (RETYPED, "label", "user3: Talmar Group (LOC)"),
    ],
)
def test_one_mistake_is_one_disagreement(other, difference_type, description):
    report = compute_agreement(annotate_task(OWNS, OWNS, other, task_id=7))
    (disagreement,) = report.disagreements
    assert (disagreement.task_id, disagreement.type) == (7, difference_type)
    assert disagreement.variants[0].annotator_ids == [1, 2]
    assert report.describe_variant(disagreement.variants[1]) == description
    assert "".join(segment.text for segment in disagreement.passage) == OWNS.text
    assert report.annotators[-1].id == 3


def test_scores_by_annotator_pair_and_label():
    report = compute_agreement(
        [
            *annotate_task(OWNS, OWNS, REVERSED),
            *annotate_task(OWNS, RELABELED, task_id=2),
            *annotate_task(REVERSED, OWNS, task_id=3),
            Annotation(4, 9, OWNS),
        ]
    )
    assert (report.task_count, report.entity_f1, report.relation_f1) == (3, 1, 0.2)
    assert [(a.id, a.task_count, a.relation_f1) for a in report.annotators] == [
        (1, 3, 0.25),
        (2, 3, 0.25),
        (3, 1, 0),
    ]
    assert {p.ids: p.relation_f1 for p in report.pairs} == {(1, 2): 1 / 3, (1, 3): 0, (2, 3): 0}
    assert {row.label: row.f1 for row in report.labels} == {"ORG": 1, "owns": 2 / 9, "supplies": 0}
    assert [(describe_confusion(c), c.count) for c in report.confusions] == [
        ("owns, reversed", 3),
        ("owns / supplies", 1),
    ]
    assert report.uncompared_annotators == ["user9"]
    assert AgreementReport.model_validate_json(report.model_dump_json()) == report


def test_a_symmetric_label_agrees_in_either_direction():
    report = compute_agreement(annotate_task(OWNS, REVERSED), {"owns"})
    assert (report.relation_f1, report.disagreements) == (1, [])


def test_an_annotator_is_not_compared_with_their_own_annotation():
    assert compute_agreement([Annotation(1, 1, OWNS), Annotation(1, 1, DROPPED)]).task_count == 0


def test_incremental_updates_equal_a_full_computation():
    rng, tracker, annotations = random.Random(0), AgreementTracker(), {}
    for _ in range(120):
        key = (rng.randrange(4), rng.randrange(3))
        annotations[key] = Annotation(*key, rng.choice(VARIANTS))
        if rng.random() < 0.4:
            del annotations[key]
        tracker.set_annotations(annotations.values())
        assert tracker.build_report() == compute_agreement(annotations.values())


def test_a_stored_task_result_can_be_summed():
    result = compare_annotators(1, {1: OWNS, 2: RELABELED})
    tracker = AgreementTracker()
    for task_id in (1, 2):
        tracker.set_task(task_id, TaskAgreement.model_validate_json(result.model_dump_json()))
    report = tracker.build_report(max_disagreements=1)
    assert (report.entities.correct, report.confusions[0].count) == (4, 2)
    assert (report.disagreement_count, len(report.disagreements)) == (2, 1)
