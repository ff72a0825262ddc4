from itertools import cycle

import pytest
from support.corpus import make_corpus
from support.fake_project_client import LABEL_CONFIG

from pa_labelstudio.client import UNCERTAINTY_SAMPLING
from pa_labelstudio.controller.prediction_sync import MAX_CHECK_SECONDS, PredictionSync
from pa_labelstudio.controller.suggestion_sync import SuggestionSync
from pa_labelstudio.projects.state import (
    ModelReview,
    PredictionComparison,
    PredictionSyncState,
    SelectionState,
)


def list_predicted_ids(loop, version):
    """Return a task's id once for each of its predictions of `version`."""
    return [
        task["id"]
        for task in loop.client.tasks
        for prediction in task["predictions"]
        if prediction["model_version"] == version
    ]


def serve_version(loop, version):
    loop.backend.version = version
    loop.advance()
    return list_predicted_ids(loop, version)


def get_selection(loop):
    return loop.project.load_record(
        PredictionSyncState
    ).selection, loop.client.project.model_version


def test_without_a_model_nothing_is_selected_or_stored(loop):
    loop.add_tasks(make_corpus(3, ["owns"]))
    assert serve_version(loop, "untrained") == []
    assert get_selection(loop) == (SelectionState.NO_MODEL, "")


def test_in_the_projects_order_each_version_predicts_the_next_tasks(loop):
    loop.add_tasks(make_corpus(2, ["owns"]), annotated=True)
    loop.add_tasks(make_corpus(10, ["owns"]))
    assert serve_version(loop, "news/1") == serve_version(loop, "news/2") == [3, 4, 5, 6, 7, 8]
    assert get_selection(loop) == (SelectionState.OWN, "news/2")
    loop.restart()
    assert serve_version(loop, "news/1") == [3, 4, 5, 6, 7, 8]


def test_with_uncertainty_sampling_the_pool_rotates(loop):
    loop.client.update_project(sampling=UNCERTAINTY_SAMPLING)
    loop.add_tasks(make_corpus(14, ["owns"]))
    assert serve_version(loop, "news/1") == [1, 2, 3, 4, 5, 6]
    assert serve_version(loop, "news/2") == [7, 8, 9, 10, 11, 12]
    assert serve_version(loop, "news/3") == [1, 2, 3, 4, 5, 6, 13, 14]


def test_the_pool_is_extended_although_a_version_has_a_longer_name(loop):
    tasks = loop.add_tasks(make_corpus(12, ["owns"]), prediction_version="news/12")
    serve_version(loop, "news/1")
    for task in tasks[:4]:
        task["annotations"] = [{"result": []}]
    loop.send_signal()
    assert serve_version(loop, "news/1") == list(range(1, 11))


def test_an_unreadable_task_gets_no_prediction(loop):
    loop.add_tasks(make_corpus(3, ["owns"]))
    loop.backend.unreadable_ids = {2}
    assert serve_version(loop, "news/1") == [1, 3]


def test_a_chunk_is_dropped_if_the_version_changes_meanwhile(loop, monkeypatch):
    loop.add_tasks(make_corpus(3, ["owns"]))
    predict_tasks = loop.backend.predict_tasks

    def promote_and_predict(*arguments):
        loop.backend.version = "news/2"
        return predict_tasks(*arguments)

    monkeypatch.setattr(loop.backend, "predict_tasks", promote_and_predict)
    assert serve_version(loop, "news/1") == []
    assert list_predicted_ids(loop, "news/2") == [1, 2, 3]


def test_a_cleared_selection_and_a_stale_title_are_repaired(loop):
    serve_version(loop, "news/2")
    loop.client.update_project(model_version=None)
    loop.client.backends = [loop.client.backends[0].model_copy(update={"title": "news/1"})]
    loop.advance(61)
    assert loop.client.backends[0].title == loop.client.project.model_version == "news/2"


def test_nothing_is_stored_while_predictions_are_turned_off(loop):
    loop.client.update_project(show_collab_predictions=False)
    loop.add_tasks(make_corpus(3, ["owns"]))
    assert serve_version(loop, "news/1") == []
    assert get_selection(loop) == (SelectionState.HIDDEN, "")


@pytest.mark.parametrize("selected", ["vendor", ""])
@pytest.mark.parametrize(
    ("task_count", "edit_count", "is_replaced"), [(10, 4, True), (10, 5, False), (9, 0, False)]
)
def test_existing_predictions_stay_until_the_model_is_shown_better(
    loop, selected, task_count, edit_count, is_replaced
):
    loop.add_tasks(make_corpus(2, ["owns"]), annotated=True, prediction_version="vendor")
    loop.add_tasks(make_corpus(3, ["owns"]), prediction_version="vendor")
    loop.client.update_project(model_version=selected)
    loop.jobs.comparison = PredictionComparison(
        other_version="vendor", task_count=task_count, edit_count=edit_count, other_edit_count=5
    )

    assert serve_version(loop, "news/1") == ([3, 4, 5] if is_replaced else [])

    assert loop.jobs.reviews[0].other_predictions.keys() == {"1", "2"}
    assert loop.client.project.model_version == ("news/1" if is_replaced else selected)
    assert loop.project.load_connection().original_model_version == (
        selected if is_replaced else None
    )


def test_existing_predictions_of_annotated_tasks_do_not_count(loop):
    loop.add_tasks(make_corpus(2, ["owns"]), annotated=True, prediction_version="vendor")
    loop.add_tasks(make_corpus(1, ["owns"]))
    loop.client.update_project(model_version="vendor")
    assert serve_version(loop, "news/1") == [3]


def test_a_users_later_choice_of_version_is_respected(loop):
    loop.add_tasks(make_corpus(2, ["owns"]))
    serve_version(loop, "news/1")
    loop.client.update_project(model_version="vendor")
    assert serve_version(loop, "news/2") == []
    assert get_selection(loop) == (SelectionState.USER_CHOICE, "vendor")


def test_a_slow_backend_fills_the_pool_a_prefix_at_a_time(loop, monkeypatch):
    monkeypatch.setattr(SuggestionSync, "revision", "")  # No refresh, only the pool.
    loop.add_tasks(make_corpus(8, ["owns"]))
    predict_tasks, prefix_lengths = loop.backend.predict_tasks, cycle([0, 2])
    monkeypatch.setattr(
        loop.backend,
        "predict_tasks",
        lambda *arguments: predict_tasks(*arguments)[: next(prefix_lengths)],
    )
    assert serve_version(loop, "news/1") == []
    assert serve_version(loop, "news/1") == [1, 2]
    serve_version(loop, "news/1")
    assert serve_version(loop, "news/1") == [1, 2, 3, 4, 5, 6]


def test_tasks_that_are_imported_later_are_predicted_beyond_a_gap_in_the_ids(loop):
    serve_version(loop, "news/1")
    (task,) = loop.add_tasks(make_corpus(1, ["owns"]))
    task["id"] = 50_000
    assert serve_version(loop, "news/1") == [50_000]


def change_predictions(loop, monkeypatch):
    result = [{"type": "labels", "value": {"start": 0, "end": 1, "labels": ["ORG"]}}]
    prediction = {"result": result, "score": 0.5, "model_version": loop.backend.version}
    monkeypatch.setattr(loop.backend, "predict_tasks", lambda tasks, _: [prediction] * len(tasks))


def test_a_changed_config_predicts_the_pool_again(loop, monkeypatch):
    loop.add_tasks(make_corpus(2, ["owns"]))
    serve_version(loop, "news/1")
    change_predictions(loop, monkeypatch)
    loop.client.update_project(label_config=LABEL_CONFIG.replace("supplies", "funds"))
    loop.send_signal()
    assert serve_version(loop, "news/1") == [1, 1, 2, 2]


def test_a_new_revision_adds_predictions_to_the_next_tasks_where_they_differ(loop, monkeypatch):
    loop.add_tasks(make_corpus(6, ["owns"]))
    serve_version(loop, "news/1")
    sync = PredictionSync(loop.project, loop.context)

    def sync_revision(revision, seconds):
        loop.now += seconds
        sync.sync_predictions(ModelReview(), revision)
        return sync.state.refreshed_revision, len(list_predicted_ids(loop, "news/1"))

    assert sync_revision("a", 10) == ("a", 6)
    change_predictions(loop, monkeypatch)
    assert sync_revision("b", 1) == ("a", 6)
    assert sync_revision("b", 10) == ("b", 11)


def test_an_idle_project_rarely_requests_the_served_version(loop, monkeypatch):
    request_times = []
    sync = PredictionSync(loop.project, loop.context)
    monkeypatch.setattr(
        loop.backend, "get_served_version", lambda: request_times.append(loop.now) or "news/1"
    )

    def count_requests_in_a_minute():
        request_times.clear()
        for _ in range(60):
            loop.now += 1
            sync.sync_predictions(ModelReview())
        return len(request_times)

    assert count_requests_in_a_minute() == 6
    sync.expect_new_version()
    assert count_requests_in_a_minute() == 60


def test_without_an_event_the_backend_and_the_pool_are_checked_rarely(loop):
    loop.add_tasks(make_corpus(3, ["owns"]))
    serve_version(loop, "news/1")
    loop.advance(61)
    loop.advance(61)
    task = loop.client.add_task(make_corpus(1, ["owns"], seed=1)[0])
    loop.client.tasks[0]["annotations"] = loop.client.tasks[1]["annotations"] = [{"result": []}]
    loop.client.backends = [loop.client.backends[0].model_copy(update={"title": "news/0"})]
    loop.advance(61)
    assert loop.client.backends[0].title == "news/0"

    loop.advance(MAX_CHECK_SECONDS)

    assert loop.client.backends[0].title == "news/1" and task["predictions"]
