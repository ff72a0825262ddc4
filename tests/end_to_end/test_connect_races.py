"""`connect` beside the running controller, another `connect` and an unreliable network."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.corpus import make_corpus

from pa_labelstudio.client import ProjectClient
from pa_labelstudio.projects import connect
from pa_labelstudio.projects.connect import ConnectOptions, connect_project
from pa_labelstudio.projects.importing import import_documents
from pa_labelstudio.projects.state import LoopState
from pa_labelstudio.projects.store import Signal
from pa_model import Document
from pa_model.errors import InputError, ServiceError
from pa_platform.servers import find_free_port


@pytest.fixture
def run_connect(deployment, project):
    def run_connect(name=project.name, **options):
        url, token = deployment.studio_url, deployment.login.token
        options = ConnectOptions(name=name, **options)
        return connect_project(deployment.settings, url, token, project.id, options)

    return run_connect


@pytest.fixture
def delayed_backend_creation(deployment, monkeypatch):
    """Delays the creation of a backend until the controller has taken several steps."""
    save_backend, news = ProjectClient.save_backend, deployment.store.get_project("news")
    log_path = deployment.settings.workspace.get_log_path("label-studio")
    request_line = f"GET /api/tasks/?project={news.load_connection().project_id}&"

    def wait_and_save_backend(*arguments):
        read_count = log_path.read_text().count(request_line)
        news.send_signal(Signal.CHANGED)
        deployment.wait_until(lambda: log_path.read_text().count(request_line) > read_count)
        save_backend(*arguments)

    monkeypatch.setattr(ProjectClient, "save_backend", wait_and_save_backend)


@pytest.fixture
def lose_response(monkeypatch):
    """Replaces the response to the next POST to a path by HTTP 504, after the server has acted."""
    send_request, paths = httpx.HTTPTransport.handle_request, []

    def handle_request(transport, request):
        response = send_request(transport, request)
        if request.method != "POST" or request.url.path.rstrip("/") not in paths:
            return response
        response.read()
        paths.clear()
        return httpx.Response(504, json={})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle_request)
    return paths.append


def test_the_controller_adds_no_second_backend(project, run_connect, delayed_backend_creation):
    run_connect()

    project.wait_for_state(LoopState.WAITING_FOR_ANNOTATIONS)
    assert project.count_backends_and_webhooks() == [1, 1]


def test_the_controller_ignores_a_failed_connection(
    deployment, project, run_connect, delayed_backend_creation
):
    with pytest.raises(ServiceError, match="cannot reach the backend"):
        run_connect(backend_url=f"http://127.0.0.1:{find_free_port()}")

    assert project.name not in deployment.read_output()
    assert not project.records.directory.exists()


def test_a_lost_response_duplicates_nothing(project, run_connect, lose_response):
    lose_response("/api/ml")
    with pytest.raises(ServiceError, match="HTTP 504"):
        run_connect()
    assert project.count_backends_and_webhooks() == [0, 0]
    client = run_connect().create_client()
    assert project.count_backends_and_webhooks() == [1, 1]

    texts = [Document(text=document.text) for document in make_corpus(3, ["owns"])]
    lose_response(f"/api/projects/{project.id}/import")
    with pytest.raises(ServiceError, match="HTTP 504"):
        import_documents(project.records, texts)
    import_documents(project.records, texts)
    task_id, *_ = (task["id"] for task in project.list_tasks())

    lose_response(f"/api/projects/{project.id}/import/predictions")
    result = project.config.build_result(make_corpus(1, ["owns"])[0])
    with pytest.raises(ServiceError, match="HTTP 504"):
        client.import_predictions([{"task": task_id, "result": result, "model_version": "x"}])
    assert client.count_predictions_by_version()["x"] == 1


def test_of_two_concurrent_connects_only_one_succeeds(
    deployment, project, run_connect, monkeypatch
):
    choose_name, barrier, seen_threads = connect._choose_name, threading.Barrier(2), set()

    def choose_name_in_step(*arguments):
        """Both calls pass the first check before either stores its connection."""
        name = choose_name(*arguments)
        if threading.get_ident() not in seen_threads:
            seen_threads.add(threading.get_ident())
            barrier.wait(120)
        return name

    monkeypatch.setattr(connect, "_choose_name", choose_name_in_step)
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(run_connect, f"{project.name}-{suffix}") for suffix in "ab"]

    (winner,) = (future.result() for future in futures if not future.exception())
    (error,) = filter(None, (future.exception() for future in futures))
    assert isinstance(error, InputError) and f"connected as {winner.name}" in str(error)
    assert {records.name for records in deployment.store.list_projects()} == {"news", winner.name}
    assert project.count_backends_and_webhooks() == [1, 1]
