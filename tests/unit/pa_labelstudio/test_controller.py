import threading

import pytest
from support.commands import wait_until
from support.corpus import get_triples, make_corpus, make_sentence
from support.fake_label_studio import make_connection
from support.fake_project_client import LABEL_CONFIG, FakeProjectClient

from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.retraining import FIRST_RETRY_SECONDS
from pa_labelstudio.controller.supervisor import Controller
from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects.relabel import ignore_label
from pa_labelstudio.projects.state import (
    AnnotationSummary,
    LoopState,
    PredictionComparison,
    RetrainingHistory,
)
from pa_labelstudio.projects.store import Project, Signal
from pa_model.errors import InputError, ServiceError, StorageError


def annotate_tasks(loop, count, seed=0):
    return loop.add_tasks(make_corpus(count, ["owns"], seed=seed), annotated=True)


def test_training_starts_at_ten_annotations_and_then_after_a_pause(loop):
    annotate_tasks(loop, 9)
    status = loop.advance()
    assert (status.state, status.change_count) == (LoopState.WAITING_FOR_ANNOTATIONS, 9)

    annotate_tasks(loop, 1, seed=1)
    assert loop.advance().state == LoopState.UP_TO_DATE
    annotate_tasks(loop, 1, seed=2)
    assert loop.advance().state == LoopState.WAITING_FOR_CHANGES
    loop.advance(loop.context.settings.idle_seconds + 1)

    assert [len(documents) for documents in loop.jobs.trainings] == [10, 11]


def test_a_burst_of_events_is_read_once_it_has_ended(loop):
    loop.advance()
    annotate_tasks(loop, 3)
    assert loop.advance(1).change_count == 0
    assert loop.advance(2).change_count == 3


def test_a_lost_event_is_found_by_polling(loop):
    loop.advance()
    loop.client.add_task(make_sentence("Norvex", "owns", "Talmar"), annotated=True)
    assert loop.advance(59).change_count == 0
    assert loop.advance(2).change_count == 1


def test_start_training_is_handled_once_across_a_restart(loop):
    annotate_tasks(loop, 2)
    loop.send_signal(Signal.TRAINING_REQUESTED)
    loop.advance()
    loop.restart()
    loop.advance()
    assert len(loop.jobs.trainings) == 1


def test_a_queued_project_stays_current_and_trains_on_the_latest_annotations(loop):
    annotate_tasks(loop, 10)
    loop.advance(run_jobs=False)
    annotate_tasks(loop, 4, seed=1)

    status = loop.advance(run_jobs=False)

    assert (status.state, status.change_count) == (LoopState.QUEUED, 14)
    loop.advance()
    assert [len(documents) for documents in loop.jobs.trainings] == [14]


def test_training_uses_the_consensus_of_the_annotators(loop):
    majority, dissent = (
        make_sentence("A", "owns", "B", label=label) for label in ("owns", "supplies")
    )
    task, class_only_task = loop.add_tasks([majority, make_sentence("C", "owns", "D")])
    choice = {
        "type": "choices",
        "from_name": "topic",
        "to_name": "text",
        "value": {"choices": ["x"]},
    }
    results = [
        *map(parse_config(LABEL_CONFIG).build_result, [majority, majority, dissent]),
        [choice],
    ]
    task["annotations"] = [{"completed_by": i, "result": r} for i, r in enumerate(results)]
    class_only_task["annotations"] = [{"completed_by": 1, "result": [choice]}]
    loop.send_signal(Signal.TRAINING_REQUESTED)

    loop.advance()

    ((document,),) = loop.jobs.trainings
    assert get_triples(document) == get_triples(majority)


@pytest.mark.parametrize("label", ["owns", "ORG"])
def test_an_unknown_label_holds_even_a_queued_or_requested_training(loop, log, label):
    annotate_tasks(loop, 12)
    loop.advance(run_jobs=False)
    loop.client.update_project(label_config=LABEL_CONFIG.replace(label, "renamed"))
    loop.send_signal(Signal.TRAINING_REQUESTED)

    assert loop.advance().state == LoopState.HELD_BY_UNKNOWN_LABELS
    loop.advance(3600)

    assert not loop.jobs.trainings
    assert log.text.count(f"arcloop relabel news {label} NEW") == 1


def test_an_ignored_label_ends_the_hold(loop):
    annotate_tasks(loop, 12)
    loop.client.update_project(label_config=LABEL_CONFIG.replace("owns", "other"))
    loop.advance()

    ignore_label(loop.project, "owns")

    assert loop.advance(61).state == LoopState.UP_TO_DATE
    assert not any(document.relations for document in loop.jobs.trainings[0])


def test_a_failed_download_neither_stops_training_nor_counts_as_a_deletion(loop, monkeypatch):
    loop.client.update_project(
        label_config=LABEL_CONFIG.replace('"$text"', '"$text" valueType="url"')
    )
    annotate_tasks(loop, 11)
    failing_ids = {1}

    def read_content(task, config):
        if task["id"] in failing_ids:
            raise InputError("Label Studio returned HTTP 500 for its file")
        return config.parse_content(config.get_text_field(task))

    monkeypatch.setattr(loop.client, "read_content", read_content)
    loop.advance()
    failing_ids.add(2)

    assert loop.advance(61).state == LoopState.UP_TO_DATE
    assert [len(documents) for documents in loop.jobs.trainings] == [10]
    assert "task 1 " in loop.project.load_record(AnnotationSummary).notes


def test_a_failed_training_is_retried_with_backoff_or_on_request(loop):
    loop.jobs.training_error = ServiceError("MLflow is down")
    annotate_tasks(loop, 10)
    status = loop.advance()
    assert (status.state, status.errors) == (
        LoopState.WAITING_TO_RETRY,
        ["training failed: MLflow is down"],
    )
    for seconds, training_count in [(FIRST_RETRY_SECONDS, 2), (FIRST_RETRY_SECONDS, 2)]:
        loop.advance(seconds)
        assert len(loop.jobs.trainings) == training_count

    loop.jobs.training_error = None
    loop.send_signal(Signal.TRAINING_REQUESTED)
    status = loop.advance(1)
    assert (status.state, status.errors) == (LoopState.UP_TO_DATE, [])


def test_failures_after_a_promotion_never_repeat_the_training(loop, monkeypatch):
    save_record = Project.save_record

    def fail_to_save_history(project, record):
        if isinstance(record, RetrainingHistory):
            raise StorageError("the disk is full")
        save_record(project, record)

    loop.jobs.review_error = ServiceError("the Ray job failed")
    loop.add_tasks(make_corpus(1, ["owns"]), prediction_version="vendor")
    annotate_tasks(loop, 10)
    with monkeypatch.context() as patch:
        patch.setattr(Project, "save_record", fail_to_save_history)
        loop.advance()
        errors = " ".join(loop.advance(3600).errors)
    assert "the disk is full" in errors and "the Ray job failed" in errors

    loop.advance(3600)
    loop.restart()
    loop.advance(3600)

    assert len(loop.jobs.trainings) == len(loop.project.load_record(RetrainingHistory).results) == 1


def test_the_review_follows_the_served_version(loop):
    loop.add_tasks(make_corpus(1, ["owns"]), prediction_version="vendor")
    loop.jobs.comparison = PredictionComparison(
        other_version="vendor", task_count=0, edit_count=0, other_edit_count=0
    )
    annotate_tasks(loop, 10)
    for version in (None, None, None, "news/7", "news/7"):
        loop.backend.version = version or loop.backend.version
        loop.advance()
    assert [request.version for request in loop.jobs.reviews] == ["news/1", "news/7"]


def test_an_outage_is_logged_once_and_then_cleared(loop, log):
    loop.client.is_reachable = False
    loop.advance()
    assert loop.advance().state == LoopState.WAITING_FOR_LABEL_STUDIO
    assert log.text.count("reading annotations failed") == 1
    loop.client.is_reachable = True
    assert loop.advance().errors == []


def test_a_damaged_connection_is_reported_without_its_secrets(loop, log):
    path = loop.project.directory / "connection.json"
    content, secret = path.read_text(), loop.project.load_connection().secret
    for damaged in (content[:-30], content.replace('"uid"', '"x"'), f"[{content}]"):
        path.write_text(damaged)
        loop.advance()
    path.write_text(content)

    assert loop.advance().state == LoopState.WAITING_FOR_ANNOTATIONS
    assert log.text.count(f"{path} is damaged") == 3
    assert secret not in log.text and "token-of-the-lead" not in log.text


def test_a_damaged_derived_record_is_kept_and_rebuilt(loop):
    path = loop.project.directory / RetrainingHistory.FILE_NAME
    path.write_text('{"results": [')
    annotate_tasks(loop, 10)
    assert loop.advance().state == LoopState.UP_TO_DATE
    assert path.with_suffix(".damaged").read_text() == '{"results": ['


def test_a_record_of_a_newer_arcloop_is_left_untouched(loop, log):
    path = loop.project.directory / RetrainingHistory.FILE_NAME
    path.write_text('{"format_version": 99}')
    loop.advance()
    assert path.exists() and "Upgrade arcloop" in log.text


def test_an_unconfirmed_or_removed_connection_is_left_alone(loop, log):
    loop.project.save_connection(make_connection(is_confirmed=False))
    loop.advance()
    loop.project.delete()
    loop.advance()
    assert not loop.client.backends and not log.text and not loop.project.directory.exists()


def test_a_blocked_project_does_not_delay_another(loop):
    is_blocked, release = threading.Event(), threading.Event()

    class BlockingClient(FakeProjectClient):
        def get_project(self):
            is_blocked.set()
            release.wait(120)
            return super().get_project()

    loop.store.get_project("a-blocked").save_connection(make_connection(name="a-blocked"))
    clients = {"a-blocked": BlockingClient(), "news": loop.client}
    context = ControllerContext(**vars(loop.context) | {"create_client": lambda c: clients[c.name]})
    loop.backend.version = "news/1"
    (task,) = loop.add_tasks(make_corpus(1, ["owns"]))
    try:
        with Controller(loop.store, context) as controller:
            controller.supervise_tasks()
            wait_until(lambda: is_blocked.is_set() and task["predictions"], 60)
    finally:
        release.set()
