from types import SimpleNamespace

import pytest
from support.release import unpack_release_workspace

from pa_labelstudio.client import LabelStudioClient, ProjectClient
from pa_labelstudio.embedded.server import ensure_login, start_label_studio
from pa_platform.servers import find_free_port
from pa_platform.workspace import Workspace


@pytest.fixture(scope="package")
def label_studio(tmp_path_factory):
    """A real Label Studio without a backend. An existing database needs fewer migrations."""
    workspace = Workspace(unpack_release_workspace(tmp_path_factory.mktemp("release")))
    login, backend_url = ensure_login(workspace), f"http://127.0.0.1:{find_free_port()}"
    with start_label_studio(workspace, login, "127.0.0.1", find_free_port(), backend_url) as server:
        server.wait_until_ready()
        yield SimpleNamespace(url=server.url, login=login)


@pytest.fixture
def create_project(label_studio):
    def create_project(xml):
        url, token = label_studio.url, label_studio.login.token
        return ProjectClient(url, token, LabelStudioClient(url, token).create_project("test", xml))

    return create_project
