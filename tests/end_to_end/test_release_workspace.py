"""`arcloop up` on a workspace that release 0.1.0 wrote."""

import json
import sqlite3
from contextlib import closing

import httpx
import pytest
from support.corpus import get_triples, make_corpus, make_sentence
from support.deployment import Deployment
from support.release import RELEASE_DATA_PATH, unpack_release_workspace

from pa_labelstudio.projects.state import AnnotationSummary, LoopState, SuggestionReport

pytestmark = pytest.mark.slow

API_KEY = "key-of-the-server"


def execute_sql(home, statement, *parameters):
    path = home / "label-studio" / "label_studio.sqlite3"
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        return database.execute(statement, parameters).fetchall()


@pytest.fixture
def upgraded(tmp_path):
    home = unpack_release_workspace(tmp_path / "home")
    # With ARCLOOP_API_KEY set, the release stored that key in Label Studio.
    execute_sql(home, "UPDATE ml_mlbackend SET basic_auth_pass = ?", API_KEY)
    headers = json.dumps({"Authorization": f"Bearer {API_KEY}"})
    execute_sql(home, "UPDATE webhook SET headers = ?", headers)
    running = Deployment(tmp_path, RELEASE_DATA_PATH, ARCLOOP_API_KEY=API_KEY)
    try:
        yield running.start()
    finally:
        running.stop()


def test_the_workspace_opens_whole_and_keeps_learning(upgraded):
    project = upgraded.get_project("news")
    project.wait_for_state(LoopState.UP_TO_DATE)

    assert len(project.list_tasks()) == 76 and "Imported" not in upgraded.read_output()
    assert [result.document_count for result in project.get_results()] == [40, 52, 64]
    summary = project.records.load_record(AnnotationSummary)
    assert summary.annotated_count == 64
    upgraded.wait_until(lambda: project.records.load_record(SuggestionReport).savings.by_label)
    probe = make_sentence("Norvex", "owns", "Talmar")
    version, suggested = project.suggest_for_new_task(probe)
    assert (version, get_triples(suggested)) == ("news/3", get_triples(probe))

    secret = project.records.load_connection().secret
    statement = "SELECT basic_auth_pass FROM ml_mlbackend WHERE project_id = ?"
    assert execute_sql(upgraded.home, statement, project.id) == [(secret,)]
    (webhook,) = project.call_api("GET", "webhooks/", project=project.id)
    assert webhook["headers"] == {"Authorization": f"Bearer {secret}"}
    for password, status_code in [(secret, 401), (API_KEY, 200)]:
        response = httpx.get(f"{upgraded.url}/label-studio", auth=("x", password), timeout=60)
        assert response.status_code == status_code

    project.import_tasks(make_corpus(16, ["owns", "supplies"], seed=21), annotated=True)
    result = project.wait_for_training(80)
    assert result.version == 4 and result.gate.rival == "champion"
