"""What annotation sync reports, and what a read costs."""

import random

import pytest
from support.corpus import get_triples, make_corpus, make_sentence
from support.fake_project_client import LABEL_CONFIG

from pa_labelstudio.controller.annotation_sync import RELOAD_SECONDS, AnnotationSync
from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects.state import AnnotationSummary
from pa_model.errors import InputError, ServiceError

OWNS = make_sentence("Norvex", "owns", "Talmar")
SUPPLIES = make_sentence("Norvex", "owns", "Talmar", label="supplies")


@pytest.fixture
def sync(loop):
    return AnnotationSync(loop.project, loop.context)


def poll_annotations(loop, sync):
    """Read once with no webhook. Return the numbers of task queries and of returned tasks."""
    loop.now += 61
    loop.client.query_count = loop.client.returned_task_count = 0
    sync.sync_annotations(loop.project.load_connection())
    return loop.client.query_count, loop.client.returned_task_count


def make_annotation(document, **fields):
    return {"result": parse_config(LABEL_CONFIG).build_result(document), **fields}


def test_a_read_costs_in_proportion_to_what_changed(loop, sync):
    tasks = loop.add_tasks([OWNS] * 900, annotated=True)
    poll_annotations(loop, sync)
    poll_annotations(loop, sync)
    snapshot = sync.snapshot

    assert poll_annotations(loop, sync) == (1, 1)
    assert sync.snapshot is snapshot

    tasks[10]["annotations"] = [make_annotation(SUPPLIES)]
    assert poll_annotations(loop, sync)[1] < 10
    changed = [s for s in sync.snapshot.submissions if s.document.relations[0].label != "owns"]
    assert [submission.task_id for submission in changed] == [11]
    assert sync.snapshot.documents[0] is snapshot.documents[0]

    del loop.client.tasks[500]
    assert poll_annotations(loop, sync)[1] < 200
    assert len(sync.snapshot.documents) == 899 and "501" not in sync.snapshot.hashes


@pytest.mark.parametrize("seed", range(5))
def test_incremental_reads_equal_a_full_read(loop, sync, monkeypatch, seed):
    monkeypatch.setattr("pa_labelstudio.controller.task_cache.PAGE_SIZE", 3)
    monkeypatch.setattr("pa_labelstudio.client.PAGE_SIZE", 3)
    rng = random.Random(seed)
    loop.add_tasks([OWNS] * 20, annotated=True)
    for _ in range(15):
        for task in rng.sample(loop.client.tasks, 3):
            task["annotations"] = [
                make_annotation(rng.choice([OWNS, SUPPLIES]), was_cancelled=rng.random() < 0.2)
                for _ in range(rng.randrange(3))
            ]
        loop.client.tasks.remove(rng.choice(loop.client.tasks))
        loop.client.add_task(OWNS, annotated=rng.random() < 0.5)
        reference = AnnotationSync(loop.project, loop.context)
        poll_annotations(loop, sync)
        poll_annotations(loop, reference)
        assert sync.snapshot.hashes == reference.snapshot.hashes
        assert sync.snapshot.submissions == reference.snapshot.submissions


def test_an_edit_that_is_committed_after_a_later_one_is_found(loop, sync):
    first, second = loop.add_tasks([OWNS, OWNS], annotated=True)
    poll_annotations(loop, sync)
    first["annotations"] = [make_annotation(SUPPLIES)]
    loop.client.query_tasks([], 1)
    first["updated_at"] = second["updated_at"].replace("02:00", "01:30")

    poll_annotations(loop, sync)

    assert get_triples(SUPPLIES) in map(get_triples, sync.snapshot.documents)


def test_a_change_without_a_timestamp_is_found_by_the_daily_reload(loop, sync):
    (task,) = loop.add_tasks([OWNS], annotated=True)
    poll_annotations(loop, sync)
    updated_at, task["annotations"] = task["updated_at"], [make_annotation(SUPPLIES)]
    loop.client.query_tasks([], 1)
    task["updated_at"] = updated_at

    loop.now += RELOAD_SECONDS
    poll_annotations(loop, sync)

    assert get_triples(*sync.snapshot.documents) == get_triples(SUPPLIES)


def test_a_read_that_fails_midway_loses_no_change(loop, sync, monkeypatch):
    (task,) = loop.add_tasks([OWNS], annotated=True)
    poll_annotations(loop, sync)
    poll_annotations(loop, sync)
    task["annotations"] = [make_annotation(SUPPLIES)]

    def fail_request(*arguments):
        raise ServiceError("cannot reach Label Studio")

    with monkeypatch.context() as patch, pytest.raises(ServiceError):
        patch.setattr(loop.client, "iterate_tasks", fail_request)
        poll_annotations(loop, sync)
    poll_annotations(loop, sync)

    assert get_triples(*sync.snapshot.documents) == get_triples(SUPPLIES)


def test_a_failed_download_is_retried_although_the_task_is_unchanged(loop, sync, monkeypatch):
    url_config = LABEL_CONFIG.replace('"$text"', '"$text" valueType="url"')
    loop.client.update_project(label_config=url_config)
    loop.add_tasks([OWNS], annotated=True)

    def fail_download(task, config):
        raise InputError("Label Studio returned HTTP 500 for its file")

    with monkeypatch.context() as patch:
        patch.setattr(loop.client, "read_content", fail_download)
        poll_annotations(loop, sync)
    assert sync.snapshot.documents == []
    poll_annotations(loop, sync)
    assert len(sync.snapshot.documents) == 1


@pytest.mark.parametrize(
    ("fields", "origin", "expected_version"),
    [
        ({"parent_prediction": 1}, "prediction", "news/1"),
        ({}, "prediction-changed", "news/2"),
        ({"draft_created_at": "2027-01-02T00:01:30Z"}, "prediction", "news/1"),
        ({}, "manual", None),
    ],
)
def test_a_submission_has_the_suggestion_that_the_editor_opened(
    loop, sync, fields, origin, expected_version
):
    (task,) = loop.add_tasks([OWNS], prediction_version="news/1")
    loop.client.create_prediction(make_annotation(OWNS, task=task["id"], model_version="news/2"))
    annotation = make_annotation(SUPPLIES, lead_time=4.0, completed_by=7, **fields)
    annotation["created_username"] = "Ana Ruiz ana@example.com, 7"
    annotation["result"][0]["origin"] = origin
    task["annotations"] = [annotation]

    poll_annotations(loop, sync)

    (submission,) = sync.snapshot.submissions
    assert (submission.annotator, submission.is_imported) == ("Ana Ruiz", False)
    assert submission.suggestion_version == expected_version
    if expected_version:
        assert get_triples(submission.suggestion) == get_triples(OWNS)


def test_agreement_counts_an_annotation_that_ground_truth_overrides(loop, sync):
    (task,) = loop.add_tasks([OWNS])
    task["annotations"] = [
        make_annotation(OWNS, completed_by=1, ground_truth=True),
        make_annotation(SUPPLIES, completed_by=2, created_username=" bo@example.com, 2"),
    ]
    poll_annotations(loop, sync)

    assert [(s.annotator, s.is_voting) for s in sync.snapshot.submissions] == [
        ("user 1", True),
        ("bo@example.com", False),
    ]
    agreement = loop.project.load_record(AnnotationSummary).agreement
    assert (agreement.entity_f1, agreement.relation_f1) == (1, 0)


def test_a_projects_own_class_and_note_controls_are_not_problems(loop, sync):
    (task,) = loop.add_tasks([OWNS], annotated=True)
    task["annotations"][0]["result"] += [
        {"type": "choices", "from_name": "topic", "to_name": "text", "value": {"choices": ["x"]}},
        {"type": "textarea", "from_name": "note", "to_name": "text", "value": {"text": ["y"]}},
    ]
    poll_annotations(loop, sync)
    assert loop.project.load_record(AnnotationSummary).notes == ""


def test_unlabeled_texts_are_those_of_the_next_unannotated_tasks(loop, sync):
    corpus = make_corpus(5, ["owns"])
    loop.add_tasks(corpus[:2], annotated=True)
    loop.add_tasks(corpus[2:])

    documents = sync.read_unlabeled_documents(loop.project.load_connection(), 2)

    assert [(d.id, d.text, d.annotated) for d in documents] == [
        (3, corpus[2].text, False),
        (4, corpus[3].text, False),
    ]
