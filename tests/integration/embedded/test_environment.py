"""The real uv, installing a one-module package from an index on loopback."""

import io
import os
import signal
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import wait_until
from support.http_server import run_http_server

from pa_labelstudio.embedded.environment import ensure_environment, get_interpreter_path
from pa_model.errors import InputError, ServiceError, StorageError

WHEEL_NAME = "label_studio-1.0-py3-none-any.whl"


def build_wheel():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        wheel.writestr("label_studio/__init__.py", "")
        for name, content in {
            "METADATA": "Metadata-Version: 2.1\nName: label-studio\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"label_studio-1.0.dist-info/{name}", content)
    return buffer.getvalue()


def assert_is_usable(directory):
    subprocess.run([get_interpreter_path(directory), "-c", "import label_studio"], check=True)


@pytest.fixture
def index_enabled():
    """While this event is clear, the index delays its responses."""
    event = threading.Event()
    event.set()
    yield event
    event.set()


@pytest.fixture(autouse=True)
def index(monkeypatch, tmp_path, index_enabled):
    def respond(path):
        index_enabled.wait()
        if path.endswith(WHEEL_NAME):
            return 200, {}, build_wheel()
        return 200, {"Content-Type": "text/html"}, f'<a href="/{WHEEL_NAME}">wheel</a>'.encode()

    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache with spaces"))
    with run_http_server(respond) as server:
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        yield server


@pytest.fixture
def requirements_path(tmp_path):
    path = tmp_path / "requirements.txt"
    path.write_text("label-studio==1.0\n")
    return path


def test_concurrent_calls_install_once(requirements_path, caplog):
    with caplog.at_level("INFO"), ThreadPoolExecutor(3) as executor:
        (directory,) = set(executor.map(ensure_environment, [requirements_path] * 3))
        assert ensure_environment(requirements_path) == directory
    assert caplog.text.count("Installing Label Studio") == 1
    assert_is_usable(directory)


def test_a_killed_installation_is_replaced(requirements_path, index, index_enabled):
    index_enabled.clear()
    script = (
        "import pathlib, sys; from pa_labelstudio.embedded.environment import ensure_environment; "
        "ensure_environment(pathlib.Path(sys.argv[1]))"
    )
    command = [sys.executable, "-c", script, requirements_path]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            wait_until(lambda: index.request_paths)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    index_enabled.set()

    directory = ensure_environment(requirements_path)
    assert_is_usable(directory)
    assert [path for path in directory.parent.iterdir() if path.is_dir()] == [directory]


def test_an_environment_whose_base_interpreter_was_removed_is_replaced(requirements_path, tmp_path):
    interpreter_path = get_interpreter_path(ensure_environment(requirements_path))
    interpreter_path.unlink()
    interpreter_path.symlink_to(tmp_path / "removed")
    assert_is_usable(ensure_environment(requirements_path))


def test_changed_pins_are_installed_anew_and_a_failure_names_the_remedy(requirements_path):
    directory = ensure_environment(requirements_path)
    requirements_path.write_text("label-studio==2.0\n")
    with pytest.raises(ServiceError, match="UV_DEFAULT_INDEX"):
        ensure_environment(requirements_path)
    assert [path for path in directory.parent.iterdir() if path.is_dir()] == [directory]


def test_an_unwritable_cache_names_the_remedy(requirements_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(requirements_path))
    with pytest.raises(StorageError, match="XDG_CACHE_HOME"):
        ensure_environment(requirements_path)


def test_a_configured_environment_needs_no_index(requirements_path, index, monkeypatch, tmp_path):
    directory = ensure_environment(requirements_path).rename(tmp_path / "copied")
    index.request_paths.clear()
    monkeypatch.setenv("ARCLOOP_LABEL_STUDIO_ENVIRONMENT", str(directory))
    assert ensure_environment() == directory
    assert_is_usable(directory)
    assert not index.request_paths


def test_a_configured_environment_must_have_label_studio(monkeypatch, tmp_path):
    monkeypatch.setenv("ARCLOOP_LABEL_STUDIO_ENVIRONMENT", str(tmp_path))
    with pytest.raises(InputError, match="ARCLOOP_LABEL_STUDIO_ENVIRONMENT"):
        ensure_environment()
