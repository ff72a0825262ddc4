from itertools import permutations

import pytest

from pa_model import Document, Entity, Relation
from pa_model.formats import Notes
from pa_model.formats.label_studio import TaskContent, build_consensus, build_result, parse_result

TEXT = "Ilse Dorn founded Kestrel"
ILSE = Entity(start=0, end=9, label="PER")
KESTREL = Entity(start=18, end=25, label="ORG")
CLASS_ONLY = {"result": [{"type": "choices", "value": {"choices": ["business"]}}]}
NOTE_ONLY = {"result": [{"type": "textarea", "value": {"text": ["unclear"]}}]}


def make_annotation(*labels, entities=(ILSE, KESTREL), **fields):
    relations = [Relation(head=0, tail=1, label=label) for label in labels]
    document = Document(text=TEXT, entities=list(entities), relations=relations)
    return {"result": build_result(document), **fields}


def resolve_task(*annotations):
    notes = Notes()
    task = {"annotations": annotations}
    return build_consensus(
        task, lambda result: parse_result(TaskContent(TEXT), result, notes, ""), notes, ""
    )


def list_labels(*annotations):
    """Return the labels of the accepted relations and of the disputed ones."""
    document = resolve_task(*annotations)
    return tuple(
        sorted(relation.label for relation in relations)
        for relations in (document.relations, document.disputed_relations)
    )


@pytest.mark.parametrize(
    ("annotations", "accepted", "disputed"),
    [
        ([make_annotation("a"), make_annotation("a", "b"), make_annotation("c")], ["a"], []),
        ([make_annotation("a", "b"), make_annotation("a")], ["a"], ["b"]),
        ([make_annotation("a"), make_annotation("b"), make_annotation()], [], ["a", "b"]),
        ([make_annotation("a"), make_annotation(), make_annotation()], [], []),
        ([make_annotation("a"), make_annotation(None)], ["a"], []),
        ([make_annotation(None), make_annotation()], [], [None]),
        ([make_annotation("a"), CLASS_ONLY, NOTE_ONLY], ["a"], []),
        ([make_annotation("a"), {"result": []}], ["a"], []),
        ([make_annotation("a"), {"result": []}, {"result": []}], [], []),
        ([make_annotation("a"), make_annotation("b", last_action="rejected")], ["a"], []),
        ([make_annotation("a"), make_annotation("b", reviews=[{"accepted": False}])], ["a"], []),
        ([make_annotation("a", last_action="updated", reviews=[{"accepted": False}])], ["a"], []),
        ([make_annotation("a", last_action="accepted"), *[make_annotation("b")] * 2], ["a"], []),
        (
            [make_annotation("a", ground_truth=True), make_annotation("b", last_action="accepted")],
            ["a"],
            [],
        ),
    ],
)
def test_ground_truth_then_review_then_majority_in_any_order(annotations, accepted, disputed):
    for ordered in permutations(annotations):
        assert list_labels(*ordered) == (accepted, disputed)


@pytest.mark.parametrize(
    "annotation",
    [
        CLASS_ONLY,
        NOTE_ONLY,
        make_annotation("a", last_action="rejected"),
        make_annotation("a", was_cancelled=True, ground_truth=True),
        make_annotation("a", parent_prediction=3, lead_time=None),
    ],
)
def test_a_task_without_a_voting_annotation_is_unannotated(annotation):
    assert resolve_task(annotation) is None


def test_a_tied_entity_is_disputed_and_loses_its_relations():
    shorter = Entity(start=5, end=9, label="PER")
    document = resolve_task(make_annotation("a"), make_annotation("a", entities=[shorter, KESTREL]))
    assert (document.entities, document.disputed_entities) == ([KESTREL], [ILSE, shorter])
    assert document.relations == document.disputed_relations == []


def test_an_annotator_has_one_vote_and_their_latest_annotation_breaks_their_tie():
    early = make_annotation("a", completed_by=1, updated_at="2026-01-01T12:00:00+05:00")
    late = make_annotation("b", completed_by={"id": 1}, updated_at="2026-01-01T08:00:00.5Z")
    assert list_labels(late, early) == (["b"], [])
    assert list_labels(early, early, make_annotation("b", completed_by=2)) == ([], ["a", "b"])


def test_an_annotator_who_lacks_an_entity_does_not_vote_on_its_relations():
    abstention = make_annotation(entities=[ILSE])
    assert list_labels(make_annotation("a"), make_annotation(), abstention) == ([], ["a"])
