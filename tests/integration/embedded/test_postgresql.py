"""The embedded Label Studio on a real PostgreSQL, and incremental sync against it."""

import httpx
import pytest
from pydantic import SecretStr
from support.corpus import get_triples, make_corpus, make_sentence
from support.fake_label_studio import make_connection
from support.fake_project_client import LABEL_CONFIG

from benchmarks.scale.postgresql import run_postgresql
from pa_labelstudio.client import LabelStudioClient, RecordKind
from pa_labelstudio.controller.task_cache import TaskCache
from pa_labelstudio.embedded.database import DATABASE_VARIABLE, prepare_database
from pa_labelstudio.embedded.environment import ensure_environment, get_interpreter_path
from pa_labelstudio.embedded.server import ensure_login, start_label_studio
from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects.task_reader import TaskReader
from pa_model.errors import ArcloopError, InputError
from pa_platform.servers import find_free_port
from pa_platform.workspace import Workspace

pytestmark = pytest.mark.slow
CONFIG = parse_config(LABEL_CONFIG)


@pytest.fixture(scope="module")
def database():
    with run_postgresql() as server:
        yield server


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("postgresql") / "home")


@pytest.fixture(scope="module")
def studio_url(database, workspace):
    login, backend_url = ensure_login(workspace), f"http://127.0.0.1:{find_free_port()}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(DATABASE_VARIABLE, f"{database.url}?sslmode=disable")
        server = start_label_studio(workspace, login, "127.0.0.1", find_free_port(), backend_url)
    with server:
        server.wait_until_ready()
        yield server.url


@pytest.fixture
def reader(studio_url, workspace):
    """The reader of a new project with six annotated tasks."""
    token = ensure_login(workspace).token
    project_id = LabelStudioClient(studio_url, token).create_project("test", LABEL_CONFIG)
    connection = make_connection(url=studio_url, token=token, project_id=project_id)
    client = connection.create_client()
    client.import_tasks(
        [
            {"data": {"text": d.text}, "annotations": [{"result": CONFIG.build_result(d)}]}
            for d in make_corpus(6, ["owns"])
        ]
    )
    return TaskReader(client, connection, CONFIG)


def test_the_cache_follows_edits_and_deletions_in_postgresql(database, workspace, reader):
    cache, client = TaskCache(lambda: 0), reader.client
    cache.reload_tasks(reader)
    edited, cleared, deleted, extended, *_ = cache.tasks.values()
    relabeled = edited.consensus.model_copy(
        update={
            "relations": [edited.consensus.relations[0].model_copy(update={"label": "supplies"})]
        }
    )
    annotation_id = edited.submissions[0].annotation_id
    client.update_result(RecordKind.ANNOTATION, annotation_id, CONFIG.build_result(relabeled))
    client.create_annotation(extended.id, [])
    headers = {"Authorization": f"Token {reader.connection.token}"}
    for path in (f"annotations/{cleared.submissions[0].annotation_id}/", f"tasks/{deleted.id}/"):
        url = f"{client.url}/api/{path}"
        httpx.delete(url, headers=headers, timeout=120, trust_env=False).raise_for_status()

    cache.update_tasks(reader)

    assert len(cache.tasks) == 4 and not cache.tasks.keys() & {cleared.id, deleted.id}
    assert get_triples(cache.tasks[edited.id].consensus) == get_triples(relabeled)
    assert [s.annotator for s in cache.tasks[extended.id].submissions] == ["lead@arcloop.local"] * 2
    query = f"SELECT count(*) FROM task WHERE project_id = {client.project_id}"
    assert database.execute_sql(query) == "5"
    assert not list(workspace.root.rglob("*.sqlite3"))


@pytest.mark.parametrize("is_bulk", [True, False])
def test_storing_a_prediction_recounts_no_other_task(database, reader, is_bulk):
    client = reader.client
    first, second = client.query_tasks([], 2, ["id"]).tasks
    database.execute_sql(f"UPDATE task SET total_predictions = 7 WHERE id = {second['id']}")
    result = CONFIG.build_result(make_sentence("Norvex", "owns", "Talmar"))
    prediction = {"task": first["id"], "result": result, "model_version": "news/1"}

    client.import_predictions([prediction]) if is_bulk else client.create_prediction(prediction)

    assert [task["total_predictions"] for task in client.query_tasks([], 2).tasks] == [1, 7]


def test_a_workspace_cannot_change_its_kind_of_database(database, studio_url, workspace, tmp_path):
    interpreter_path = get_interpreter_path(ensure_environment())
    with pytest.raises(InputError, match="keeps its tasks in PostgreSQL"):
        prepare_database(None, workspace.root / "label-studio", interpreter_path)
    (tmp_path / "label_studio.sqlite3").touch()
    with pytest.raises(InputError, match="export each project"):
        prepare_database(SecretStr(database.url), tmp_path, interpreter_path)


@pytest.mark.parametrize(
    ("prefix", "message"),
    [
        ("postgresql://studio:hunter2", "password authentication failed"),
        ("postgresql://studio:hunter2%zz", "Percent-encode"),
        ("mysql://studio:hunter2", "must be a URL such as"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(database, tmp_path, prefix, message):
    url = SecretStr(f"{prefix}@{database.url.rpartition('@')[2]}")
    with pytest.raises(ArcloopError, match=message) as raised:
        prepare_database(url, tmp_path, get_interpreter_path(ensure_environment()))
    assert "hunter2" not in str(raised.value) and not list(tmp_path.iterdir())
