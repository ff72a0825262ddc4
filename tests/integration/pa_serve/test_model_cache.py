import asyncio
from types import SimpleNamespace

import pytest

from pa_model import Document
from pa_model.errors import ModelError, ServiceError
from pa_model.models.loading import load_model
from pa_platform.registry.references import ModelReference
from pa_serve import model_cache
from pa_serve.batching import extract_documents
from pa_serve.model_cache import MAX_POLLED_ENTRIES, MAX_REQUESTED_MODELS, ModelCache

NAMES = [f"project-{index}" for index in range(MAX_REQUESTED_MODELS + 1)]


@pytest.fixture
def loaded_directories(registry, monkeypatch, tmp_path):
    """Registers a champion for each of NAMES, and records the loads of their stub models."""
    client, directories = registry.tracking.client, []
    for name in NAMES:
        client.create_registered_model(name)
        client.create_model_version(name, (tmp_path / name).as_uri())
        client.set_registered_model_alias(name, "champion", "1")

    def load_model(directory):
        directories.append(directory)
        return SimpleNamespace(extract=list)

    monkeypatch.setattr(model_cache, "load_model", load_model)
    # Otherwise the refresh threads would poll the store for the rest of the session.
    monkeypatch.setattr(ModelCache, "_refresh_forever", lambda self: None)
    return directories


def test_the_models_of_many_projects_are_each_loaded_once(settings, loaded_directories):
    cache = ModelCache(settings, None)
    for name in NAMES * 3:
        assert cache.get_model(ModelReference(name)).name == f"{name}/1"
    assert len(loaded_directories) == len(NAMES)


def test_requests_evict_only_the_least_recently_requested_model(settings, loaded_directories):
    cache = ModelCache(settings, NAMES[0])
    for name in NAMES[1:]:
        cache.resolve_model(name)
    with pytest.raises(ModelError):
        cache.resolve_model("mistyped")
    cache.resolve_model(NAMES[1])
    cache.resolve_model(f"{NAMES[1]}/1")
    loaded_directories.clear()

    for name in (NAMES[0], NAMES[1], NAMES[2]):
        cache.resolve_model(name)

    assert [directory.parents[1].name for directory in loaded_directories] == [NAMES[2]]


def test_a_replica_starts_with_its_last_version_while_mlflow_is_down(
    settings, registry, loaded_directories, monkeypatch
):
    def raise_error(settings):
        raise ServiceError("MLflow is down")

    settings = settings.model_copy(update={"tracking_uri": registry.tracking.uri})
    ModelCache(settings, NAMES[0])
    monkeypatch.setattr(model_cache, "open_registry", raise_error)

    assert ModelCache(settings, NAMES[0]).get_default().name == f"{NAMES[0]}/1"
    with pytest.raises(ServiceError):
        ModelCache(settings, NAMES[1])


def test_idle_projects_are_polled_in_turn_and_a_promotion_reaches_any_at_once(
    settings, registry, loaded_directories, tmp_path, monkeypatch
):
    cache = ModelCache(settings, None)
    for name in NAMES:
        cache.get_model(ModelReference(name))
    polled_names, find_version = [], cache.registry.find_version
    monkeypatch.setattr(
        cache.registry, "find_version", lambda r: polled_names.append(r.name) or find_version(r)
    )

    for _ in range(5):
        cache._refresh_entries()
    assert (len(polled_names), set(polled_names)) == (5 * MAX_POLLED_ENTRIES, set(NAMES))
    assert len(loaded_directories) == len(NAMES)

    name = polled_names[-1]
    registry.tracking.client.create_model_version(name, (tmp_path / "second").as_uri())
    registry.set_alias("champion", registry.resolve_version(ModelReference(name, version=2)))
    cache._refresh_entries()
    assert cache.get_model(ModelReference(name)).name == f"{name}/2"


def test_a_label_file_is_served_as_the_default_model(
    settings, tmp_path, loaded_directories, monkeypatch
):
    monkeypatch.setattr(model_cache, "load_model", load_model)
    path = tmp_path / "labels.yaml"
    path.write_text("{entities: {ORG: [Norvex]}, teacher: dictionary}")

    loaded = ModelCache(settings, str(path)).get_default()

    (document,) = asyncio.run(extract_documents(loaded, [Document(text="Norvex grew.")]))
    assert (loaded.name, [entity.text for entity in document.entities]) == (
        "labels.yaml",
        ["Norvex"],
    )
