"""The client against a mock server, for deployments that the embedded Label Studio cannot show."""

import json
import threading
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.http_server import run_http_server

from pa_labelstudio.client import MAX_CONNECTIONS, ProjectClient
from pa_labelstudio.labeling_config import build_config, parse_config
from pa_model.errors import InputError, ServiceError

URL = "http://127.0.0.1:9/ls"
FILE_CONFIG = parse_config(build_config(["ORG"], []).replace('"$text"', '"$text" valueType="url"'))


def make_token(token_type):
    """Return a JWT. The SDK reads its claims without checking the signature."""
    parts = [{"alg": "HS256"}, {"token_type": token_type, "exp": time.time() + 3600}, "signature"]
    return ".".join(urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in parts)


@pytest.fixture
def responses(monkeypatch):
    """The response to each path. A request for any other path fails the test."""
    responses = {}
    monkeypatch.setattr(
        httpx.HTTPTransport, "handle_request", lambda _, request: responses[request.url.path]
    )
    return responses


def read_file(reference, token="legacy"):
    return ProjectClient(URL, token, 1).read_text({"data": {"text": reference}}, FILE_CONFIG)


@pytest.mark.parametrize(
    "reference", ["/data/a.txt", "/ls/data/a.txt", "/storage-data/uploaded/?filepath=upload/a.txt"]
)
def test_files_are_read_under_a_path_prefix_with_a_personal_token(responses, reference):
    responses["/ls/api/token/refresh/"] = httpx.Response(200, json={"access": make_token("access")})
    for path in ("/ls/data/a.txt", "/ls/storage-data/uploaded/"):
        responses[path] = httpx.Response(200, content="\ufeffZoë".encode())
    assert read_file(reference, make_token("refresh")) == "Zoë"


@pytest.mark.parametrize(
    "reference",
    ["http://127.0.0.1:10/ls/data/a", "/ls/api/users", "/data/../api", "/data/%2e%2e/api"],
)
def test_only_files_of_the_connected_server_are_requested(responses, reference):
    with pytest.raises(InputError, match="not a file of this Label Studio"):
        read_file(reference)


@pytest.mark.parametrize("status_code", [404, 500])
def test_a_failed_download_is_an_error_of_its_task_only(responses, status_code):
    responses["/ls/data/a.txt"] = httpx.Response(status_code)
    with pytest.raises(InputError, match=f"HTTP {status_code}"):
        read_file("/data/a.txt")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (
            httpx.Response(301, headers={"location": "/new/"}),
            "redirects to http://127.0.0.1:9/new/",
        ),
        (httpx.Response(404, text="<html>"), "did not answer with the expected JSON"),
    ],
)
def test_a_wrong_url_gets_a_clear_error(responses, response, message):
    responses["/ls/api/token/refresh/"] = response
    with pytest.raises(ServiceError, match=message):
        ProjectClient(URL, make_token("refresh"), 1).get_project()


def test_fifty_projects_share_a_bounded_number_of_connections():
    slots, is_exceeded = threading.Semaphore(MAX_CONNECTIONS), threading.Event()

    def build_response(path):
        if slots.acquire(blocking=False):
            is_exceeded.wait(0.1)  # Keeps the request open, so that the others can overlap it.
            slots.release()
        else:
            is_exceeded.set()
        return 200, {"Content-Type": "application/json"}, b"[]"

    with run_http_server(build_response) as server, ThreadPoolExecutor(50) as pool:
        clients = [ProjectClient(server.url, "legacy", project_id) for project_id in range(50)]
        assert list(pool.map(lambda client: client.list_drafts(1), clients)) == [[]] * 50
    assert not is_exceeded.is_set()
