import os
import shutil

import pytest
from support.corpus import TINY, make_corpus

from pa_platform.environment import configure_embedded_ray
from pa_platform.registry.client import Registry
from pa_platform.settings import Settings

# This runs before any test imports Ray or MLflow, so no test reaches a developer's own services.
for name in list(os.environ):
    if name.startswith(("ARCLOOP_", "LABEL_STUDIO_")) or name in (
        "RAY_ADDRESS",
        "MLFLOW_TRACKING_URI",
    ):
        del os.environ[name]
configure_embedded_ray()
# Beside other processes, spinning threads slow a tiny training by orders of magnitude.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# The local teacher's networks are slow, and need a download.
os.environ["ARCLOOP_TEACHER"] = "dictionary"


@pytest.fixture(scope="session")
def owns_model_directory(tmp_path_factory):
    """A saved model that predicts ORG and `owns`."""
    return _train_model(tmp_path_factory, make_corpus(60, ["owns"]))


@pytest.fixture(scope="session")
def supplies_model_directory(tmp_path_factory):
    """A saved model that predicts ORG and `supplies`, and not `owns`."""
    return _train_model(tmp_path_factory, make_corpus(60, ["supplies"]))


def _train_model(tmp_path_factory, documents):
    from pa_model import TrainConfig, train

    directory = tmp_path_factory.mktemp("trained") / "model"
    train(documents, [], TrainConfig(**TINY)).save(directory)
    return directory


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    home = tmp_path_factory.mktemp("workspace") / "home"
    Registry(Settings(home=home))
    return home


@pytest.fixture
def settings(empty_workspace, tmp_path):
    """A new workspace. Copying an MLflow store is faster than creating one."""
    return Settings(home=shutil.copytree(empty_workspace, tmp_path / "home"))


@pytest.fixture
def registry(settings):
    return Registry(settings)


@pytest.fixture
def register_version(registry):
    return lambda name, directory, **tags: registry.import_version(name, directory, tags)
