"""`connect --from`, `--map` and `--labels`, on a real registry and a model of release 0.1.0."""

import logging
from pathlib import Path

import pytest
from support.corpus import TINY, get_triples
from support.fake_label_studio import make_connection

from pa_labelstudio.labeling_config import Label, LabelKind, build_config, parse_config
from pa_labelstudio.projects.label_mapping import parse_label_mapping, rename_in_label_set
from pa_labelstudio.projects.sources import (
    check_label_set,
    resolve_requested_model,
    resolve_served_model,
)
from pa_labelstudio.projects.starting_model import import_starting_model
from pa_labelstudio.projects.store import ProjectStore
from pa_model import Document, Entity, Relation, TrainConfig, train
from pa_model.errors import InputError
from pa_model.labels import LabelSet
from pa_model.models.loading import load_model
from pa_model.models.manifest import read_manifest
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import PromotionReason

CONFIG = parse_config(build_config(["Organization", "Person"], [["owner_of"]]))
MAPPING = {"ORG": "Organization", "owns": "owner_of"}


@pytest.fixture
def project(settings):
    project = ProjectStore(settings.workspace).get_project("news")
    project.save_connection(make_connection())
    return project


@pytest.fixture
def log(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("pa_labelstudio"), "propagate", True)
    return caplog


@pytest.fixture
def start_from(project, registry, owns_model_directory):
    def start_from(mapping, config=CONFIG, directory=owns_model_directory):
        model = resolve_requested_model(str(directory), config, mapping).model
        import_starting_model(project, registry, model)
        return registry.resolve_version(ModelReference("news"))

    return start_from


def test_the_copy_predicts_under_the_projects_names(start_from, registry):
    start_from(MAPPING)
    champion = start_from(MAPPING)

    (predicted,) = load_model(champion.get_directory()).extract(["Norvex owns Talmar."])
    assert {entity.label for entity in predicted.entities} == {"Organization"}
    assert get_triples(predicted) == {("Norvex", "owner_of", "Talmar")}
    assert len(registry.list_versions("news")) == 1


def test_unmatched_labels_are_named_and_a_second_call_maps_them(start_from, log):
    assert start_from({"ORG": "Organization"}).number == 1
    assert "Only in model: 'owns'. Only in the project: 'Person', 'owner_of'." in log.text
    assert "such as: --map owns=owner_of" in log.text
    assert start_from(MAPPING).number == 2


def test_a_champion_that_was_chosen_is_not_replaced(start_from, registry, log):
    registry.promote_version(start_from({"ORG": "Person"}), PromotionReason.MANUAL)
    assert start_from(MAPPING).number == 1
    assert "arcloop promote news/2" in log.text


def test_two_labels_can_be_swapped_or_merged(start_from, project, tmp_path):
    entities = [Entity(start=0, end=1, label="A"), Entity(start=2, end=3, label="B")]
    document = Document(
        text="x y", entities=entities, relations=[Relation(head=0, tail=1, label="r")]
    )
    train([document], [], TrainConfig(**TINY | {"epochs": 1})).save(tmp_path / "pair")
    config = parse_config(build_config(["A", "B"], [["r"]]))

    swapped = start_from({"A": "B", "B": "A"}, config, tmp_path / "pair")
    start_from({"A": "B"}, config, tmp_path / "pair")

    assert read_manifest(swapped.get_directory()).labels.signatures == [("B", "r", "A")]
    renamed = [project.load_connection().get_renamed_labels(f"news/{n}", config) for n in (1, 2, 3)]
    assert renamed == [{}, {Label(LabelKind.ENTITY, "A"): "B"}, {}]


def test_a_model_of_the_release_is_renamed_too(start_from):
    directory = Path(__file__).parents[2] / "fixtures/format_1/models/bilstm-arcs"
    old_name = read_manifest(directory).entity_labels[0]
    champion = start_from({old_name: "Person"}, directory=directory)
    assert "Person" in load_model(champion.get_directory()).entity_labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "no entity label matches.*--map ORG=Organization"),
        (["ORG"], "is not OLD=NEW"),
        (["ORG=Person", "ORG=Organization"], "two names"),
        (["LOC=Person"], "the model has no label 'LOC'. It has 'ORG', 'owns'"),
        (["ORG=owner_of"], "no entity label 'owner_of'. It has 'Organization', 'Person'"),
    ],
)
def test_a_wrong_mapping_is_explained(owns_model_directory, options, message):
    with pytest.raises(InputError, match=message):
        resolve_requested_model(str(owns_model_directory), CONFIG, parse_label_mapping(options))


def test_a_served_model_with_other_labels_is_reported(project, registry, owns_model_directory, log):
    assert resolve_served_model(str(owns_model_directory), project, registry, CONFIG).model is None
    assert "--from MODEL --map" in log.text


def test_a_served_name_without_a_version_gives_no_model(project, registry):
    assert resolve_served_model("untrained", project, registry, CONFIG).model is None


def test_a_label_file_is_checked_against_the_config(tmp_path, log):
    (tmp_path / "labels.yaml").write_text("entities: [Person, City]")
    labels = resolve_requested_model(str(tmp_path / "labels.yaml"), CONFIG, {}).labels
    check_label_set(labels, CONFIG)
    assert "Only in the label file: 'City'." in log.text
    with pytest.raises(InputError, match="no entity label matches"):
        check_label_set(LabelSet(entities=["City"]), CONFIG)


def test_relabel_renames_and_merges_in_a_label_set():
    labels = LabelSet(
        entities={"ORG": "a company", "FIRM": "a firm"},
        relations={"owns": {"head": ["ORG", "FIRM"]}},
    )
    old_labels = [Label(LabelKind.ENTITY, "ORG")]
    assert rename_in_label_set(labels, old_labels, "Org").entities["Org"].description == "a company"
    assert rename_in_label_set(labels, old_labels, "FIRM") == LabelSet(
        entities={"FIRM": "a firm"}, relations={"owns": {"head": "FIRM"}}
    )
