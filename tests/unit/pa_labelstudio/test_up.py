"""Which project `arcloop up` opens, and with which labels."""

from types import SimpleNamespace

import pytest
from support.fake_label_studio import make_connection

from pa_cli.commands.up import SAMPLE_DIRECTORY
from pa_labelstudio.orchestration.up import _choose_project
from pa_labelstudio.projects.store import ProjectStore
from pa_model import read
from pa_model.labels import LabelSet
from pa_platform.settings import Settings


@pytest.fixture
def store(tmp_path):
    return ProjectStore(Settings(home=tmp_path / "home").workspace)


def choose_project(store, label_file=None, sources=()):
    options = SimpleNamespace(
        name=None, sources=list(sources), label_file=label_file, sample_directory=SAMPLE_DIRECTORY
    )
    return _choose_project(store, options, Settings())


def test_the_sample_has_a_label_file_for_all_its_labels(store):
    name, (source,), labels = choose_project(store)
    documents = read(source)
    assert name == "business-news"
    assert set(labels.entities) == {e.label for d in documents for e in d.entities}
    assert set(labels.relations) == {r.label for d in documents for r in d.relations}


@pytest.mark.parametrize(
    ("entities", "sources", "expected_name"),
    [("[ORG, PERSON]", [], "news"), ("[Drug]", [], "trials"), ("[ORG]", ["press.txt"], "press")],
)
def test_a_label_file_resumes_only_the_project_that_it_extends(
    store, tmp_path, entities, sources, expected_name
):
    connection = make_connection(is_embedded=True, labels=LabelSet(entities=["ORG"]))
    store.get_project("news").save_connection(connection)
    label_file = tmp_path / "trials.yaml"
    label_file.write_text(f"entities: {entities}")

    name, chosen_sources, _ = choose_project(store, label_file, sources)

    assert (name, chosen_sources) == (expected_name, sources)
