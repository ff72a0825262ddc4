"""The real Label Studio, in its own environment, on the data that release 0.1.0 stored."""

import httpx
import pytest
from support.commands import wait_until
from support.http_server import run_http_server
from support.release import unpack_release_workspace

from pa_labelstudio.embedded.server import ensure_login, start_label_studio
from pa_platform.servers import find_free_port
from pa_platform.workspace import Workspace

LABEL_CONFIG = """<View>
  <Labels name="label" toName="text"><Label value="ORG"/></Labels>
  <Text name="text" value="$text"/>
</View>"""
JSON_RESPONSE = 200, {"Content-Type": "application/json"}, b'{"text": "Norvex owns Talmo."}'


@pytest.fixture(scope="module")
def other_server():
    """A private address that is not the backend."""
    with run_http_server(lambda path: JSON_RESPONSE) as server:
        yield server


@pytest.fixture(scope="module")
def backend(other_server):
    def respond(path):
        if path.startswith("/redirect"):
            return 307, {"Location": f"{other_server.url}/tasks.json"}, b""
        return JSON_RESPONSE

    with run_http_server(respond) as server:
        yield server


@pytest.fixture(scope="module")
def client(tmp_path_factory, backend):
    workspace = Workspace(unpack_release_workspace(tmp_path_factory.mktemp("release")))
    login = ensure_login(workspace)
    with (
        start_label_studio(workspace, login, "127.0.0.1", find_free_port(), backend.url) as server,
        httpx.Client(
            base_url=f"{server.url}/api/",
            headers={"Authorization": f"Token {login.token}"},
            timeout=120,
            trust_env=False,
        ) as client,
    ):
        server.wait_until_ready()
        yield client


@pytest.fixture
def project_id(client):
    response = client.post("projects/", json={"title": "test", "label_config": LABEL_CONFIG})
    return response.raise_for_status().json()["id"]


def test_release_data_opens(client):
    tasks = client.get("projects/1/export", params={"download_all_tasks": "true"}).json()
    annotations = [annotation for task in tasks for annotation in task["annotations"]]
    assert len(tasks) == 76
    assert len(annotations) == 64
    assert sum(len(task["predictions"]) for task in tasks) == 62
    assert sum(item["type"] == "labels" for each in annotations for item in each["result"]) == 128


def test_only_the_backend_can_be_added_as_an_ml_backend(client, project_id, backend, other_server):
    def add_backend(url):
        return client.post("ml/", json={"project": project_id, "url": url})

    assert add_backend(other_server.url).is_error
    assert add_backend(f"{backend.url}/redirect").is_error
    assert other_server.connection_count == 0
    assert add_backend(backend.url).json()["state"] == "CO"


def test_import_by_url_reaches_only_the_backend(client, project_id, backend, other_server):
    def import_url(url):
        return client.post(f"projects/{project_id}/import", data={"url": f"{url}/tasks.json"})

    assert import_url(other_server.url).is_error
    assert import_url(f"http://localhost:{other_server.server_port}").is_error
    assert import_url(f"{backend.url}/redirect").is_error
    assert other_server.connection_count == 0
    assert import_url(backend.url).json()["task_count"] == 1


def test_webhooks_reach_only_the_backend(client, project_id, backend, other_server):
    for url in (other_server.url, f"{backend.url}/redirect/webhook", f"{backend.url}/webhook"):
        client.post("webhooks/", json={"project": project_id, "url": url}).raise_for_status()
    # With no Redis, Label Studio sends the webhooks before it responds.
    client.post(f"projects/{project_id}/import", json=[{"text": "a"}]).raise_for_status()
    wait_until(lambda: {"/webhook", "/redirect/webhook"} <= set(backend.request_paths))
    assert other_server.connection_count == 0


@pytest.mark.parametrize("storage_type", ["s3", "redis"])
def test_storages_cannot_connect(client, project_id, other_server, storage_type):
    settings = {
        "s3": {
            "s3_endpoint": other_server.url,
            "bucket": "tasks",
            "aws_access_key_id": "test",
            "aws_secret_access_key": "test",
        },
        "redis": {"host": "127.0.0.1", "port": other_server.server_port, "db": 1},
    }[storage_type]
    response = client.post(f"storages/{storage_type}/", json={"project": project_id, **settings})
    assert response.is_error
    assert other_server.connection_count == 0
