import signal

import httpx
import pytest
from support.corpus import get_triples, make_corpus, make_sentence

from pa_labelstudio.embedded.server import start_label_studio
from pa_labelstudio.projects.state import LoopState
from pa_platform.registry.client import Registry

pytestmark = pytest.mark.slow


def test_ctrl_c_stops_everything_and_work_done_meanwhile_is_learned(deployment, news, project):
    project.import_tasks(make_corpus(30, ["owns"]), annotated=True)
    project.connect()
    project.wait_for_training(30)
    documents = make_corpus(12, ["supplies"], seed=7)
    task_ids, news_task_count = project.import_tasks(documents), len(news.list_tasks())

    assert deployment.stop() == 0
    assert "Traceback" not in deployment.read_output()
    address = ("127.0.0.1", httpx.URL(deployment.studio_url).port)
    workspace = deployment.settings.workspace
    with start_label_studio(workspace, deployment.login, *address, deployment.url) as studio:
        studio.wait_until_ready()
        for task_id, document in zip(task_ids, documents, strict=True):
            project.submit_annotation(task_id, document)
    deployment.start()

    assert len(news.list_tasks()) == news_task_count
    assert project.wait_for_training(42).promoted
    _, suggested = project.suggest_for_new_task(make_sentence("Kelzan", "supplies", "Fendor"))
    assert ("Kelzan", "supplies", "Fendor") in get_triples(suggested)


def test_a_kill_during_training_or_promotion_loses_nothing(deployment, news, project):
    backlog_ids = project.import_tasks(make_corpus(200, ["owns"], seed=8))
    project.import_tasks(make_corpus(30, ["owns"]), annotated=True)
    project.connect()
    project.wait_for_training(30)
    registry = Registry(deployment.settings)
    experiment_ids = [registry.tracking.ensure_experiment(project.name)]

    def list_run_statuses():
        return [run.info.status for run in registry.tracking.client.search_runs(experiment_ids)]

    project.import_tasks(make_corpus(10, ["owns"], seed=9), annotated=True)
    deployment.wait_until(lambda: len(list_run_statuses()) == 2)
    deployment.stop(signal.SIGKILL)
    assert registry.get_state(project.name).champion == 1
    deployment.start()
    assert project.get_suggestion(project.open_task(backlog_ids[0]))[0] == f"{project.name}/1"

    # The alias has moved, and Label Studio does not know yet.
    deployment.wait_until(lambda: registry.get_state(project.name).champion == 2, 600)
    deployment.stop(signal.SIGKILL)
    deployment.start()
    project.wait_for_training(40)
    project.wait_for_state(LoopState.UP_TO_DATE)
    champion = registry.get_state(project.name).champion
    project.wait_for_pool(champion)
    for task in project.list_tasks():
        versions = [prediction["model_version"] for prediction in task["predictions"]]
        assert (f"{project.name}/{champion}" in versions) == (task["id"] in backlog_ids)
    assert "KILLED" in list_run_statuses() and "RUNNING" not in list_run_statuses()
