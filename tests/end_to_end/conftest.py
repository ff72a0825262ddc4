import pytest
from support.corpus import make_corpus, write_jsonl
from support.deployment import Deployment

from pa_model import Document


@pytest.fixture(scope="session")
def shared_deployment(tmp_path_factory):
    """One real Label Studio, Ray and MLflow. Tests only read its project `news`."""
    directory = tmp_path_factory.mktemp("up")
    texts = [Document(text=document.text) for document in make_corpus(12, ["owns"], seed=1)]
    running = Deployment(
        directory, write_jsonl(directory / "news.jsonl", make_corpus(40, ["owns"]) + texts)
    )
    try:
        yield running.start()
    finally:
        running.stop()


@pytest.fixture
def deployment(shared_deployment):
    """The running deployment. The projects that a test connects are removed afterward."""
    if shared_deployment.process.poll() is not None:
        shared_deployment.start()
    yield shared_deployment
    for project in shared_deployment.store.list_projects():
        if project.name != "news":
            project.delete()


@pytest.fixture
def news(deployment):
    """The project that `up` created, with its first model."""
    project = deployment.get_project("news")
    project.wait_for_training(40)
    return project


@pytest.fixture
def project(deployment):
    """A new project with ORG, `owns` and `supplies`, which is not connected yet."""
    return deployment.create_project()
