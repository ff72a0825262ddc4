"""The default teacher, on its real checkpoints."""

import json

import pytest
from support.commands import run_arcloop
from support.corpus import TINY, get_triples, write_jsonl
from support.tagging import make_document

from pa_model import Document, Extractor
from pa_model.errors import ModelError
from pa_model.labels import LabelSet
from pa_model.models.teachers.creation import create_teacher

LABELS = {
    "entities": {
        "Person": None,
        "Firm": "a company",
        "City": None,
        "Country": None,
        "Date": None,
        "Drug": None,
    },
    "relations": {
        "works_for": {"head": "Person", "tail": "Firm"},
        "acquired": {"head": "Firm", "tail": "Firm"},
        "makes": {"head": "Firm", "tail": "Drug"},
    },
}


@pytest.fixture(scope="module")
def teacher():
    return create_teacher(LabelSet.model_validate(LABELS))


def get_mentions(document):
    return [(entity.text, entity.label) for entity in document.entities]


def test_labels_alone_give_entities_and_directed_relations(teacher):
    text = (
        "😀 Maria Okafor, an engineer at Siemens, flew from Munich to Canada on May 3, 2021."
        "\r\n\r\nActivision was bought by Microsoft Corp. last year."
    )

    document, empty = teacher.extract([text, ""])

    assert get_mentions(document) == [
        ("Maria Okafor", "Person"),
        ("Siemens", "Firm"),
        ("Munich", "City"),
        ("Canada", "Country"),
        ("May 3, 2021", "Date"),
        ("Activision", "Firm"),
        ("Microsoft Corp.", "Firm"),
    ]
    assert get_triples(document) == {
        ("Maria Okafor", "works_for", "Siemens"),
        ("Microsoft Corp.", "acquired", "Activision"),
    }
    assert empty.annotated and not empty.entities
    assert teacher.unsupported_labels == ["Drug", "makes"]


def test_annotations_teach_span_conventions_and_new_labels(teacher):
    names = ["Alice Brown", "Peter Novak", "Laura Chen", "Omar Haddad", "Nina Berg", "Tom Reyes"]
    annotations = [
        make_document(
            f"We heard that Senator {name} takes heparin.",
            [(f"Senator {name}", "Person"), ("heparin", "Drug")],
        )
        for name in names
    ]
    text = "Later, Senator Julia Marsh asked about heparin."

    adapted = teacher.with_annotations(annotations)

    assert get_mentions(adapted.extract([text])[0]) == [
        ("Senator Julia Marsh", "Person"),
        ("heparin", "Drug"),
    ]
    assert adapted.unsupported_labels == []
    assert get_mentions(teacher.extract([text])[0]) == [("Julia Marsh", "Person")]


def test_a_missing_checkpoint_is_named(tmp_path):
    labels = LabelSet(entities=["Person"], teacher={"entity_model": str(tmp_path)})
    with pytest.raises(ModelError, match=f"checkpoint {tmp_path}"):
        create_teacher(labels).extract(["Ada"])


def test_train_learns_from_unlabeled_text_and_a_label_file(tmp_path, settings):
    people, firms = ["Anna Weber", "John Smith", "Li Wang"], ["Google", "Boeing", "Toyota"]
    texts = [Document(text=f"{person} works for {firm}.") for person in people for firm in firms]
    (tmp_path / "labels.yaml").write_text(json.dumps(LABELS))
    (tmp_path / "tiny.json").write_text(json.dumps(TINY))
    data = write_jsonl(tmp_path / "texts.jsonl", texts)
    options = ["--labels", tmp_path / "labels.yaml", "--config", tmp_path / "tiny.json"]

    result = run_arcloop("train", data, *options, "--out", tmp_path / "m", home=settings.home)

    assert "cannot help with: Drug, makes" in result.stderr
    (document,) = Extractor.load(tmp_path / "m").extract(["Li Wang works for Boeing."])
    assert get_triples(document) == {("Li Wang", "works_for", "Boeing")}
