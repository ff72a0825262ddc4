import pytest

from pa_model import Extractor
from pa_model.errors import InputError, ModelError
from pa_model.labels import EntityLabel, read_label_file
from pa_model.models.manifest import read_manifest


@pytest.fixture
def read_labels(tmp_path):
    def write_and_read(content, encoding="utf-8"):
        (tmp_path / "labels.yaml").write_text(content, encoding)
        return read_label_file(tmp_path / "labels.yaml")

    return write_and_read


def test_lists_of_names_equal_mappings_without_values(read_labels):
    expected = read_labels("entities:\n  Drug:\n  Dose:\nrelations:\n  has_dose:\n")
    assert read_labels("entities: [Drug, Dose]\nrelations: [has_dose]") == expected
    assert expected.entities == {"Drug": EntityLabel(), "Dose": EntityLabel()}
    assert expected.teacher.type == "local"


def test_shorthands_expand(read_labels):
    labels = read_labels(
        "entities: [{Drug: a medicine}, {Dose: [5 mg]}]\n"
        "relations:\n  has: '{head} is given at {tail}.'\n  mixes: {head: Drug, symmetric: true}\n"
        "teacher: dictionary"
    )
    assert labels.entities["Drug"].description == "a medicine"
    assert labels.entities["Dose"].terms == ("5 mg",)
    assert labels.relations["has"].template == "{head} is given at {tail}."
    assert (labels.relations["mixes"].head, labels.relations["mixes"].symmetric) == (
        ("Drug",),
        True,
    )
    assert labels.teacher.type == "dictionary"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_that_yaml_would_convert_stay_text(read_labels, encoding):
    labels = read_labels("entities:\r\n  NO: [1.10, off, Köln]\r\n  2024: null", encoding)
    assert list(labels.entities) == ["NO", "2024"]
    assert labels.entities["NO"].terms == ("1.10", "off", "Köln")


def test_a_terms_file_is_read_relative_to_the_label_file(read_labels, tmp_path):
    (tmp_path / "drugs.txt").write_text("aspirin\r\n\r\n heparin \r\n", "utf-8-sig")
    labels = read_labels("entities:\n  Drug: {terms: insulin, terms_file: drugs.txt}")
    assert labels.entities["Drug"].terms == ("insulin", "aspirin", "heparin")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- Drug", "needs a field `entities`"),
        ("relations: [has]", "entities: Field required"),
        ("entities: [A]\nrelation: [has]", "relation: Extra inputs"),
        ("entities:\n  A: x\n  A: y", "'A' is defined twice"),
        ("entities: [A]\nrelations: {r: {head: B}}", "names the entity label 'B'"),
        ("entities: [A]\nrelations: {r: {template: '{head} x'}}", "r: template: must contain"),
        ("entities: [A]\nrelations: {r: '{head} {tail.__class__}'}", "no other placeholder"),
        ("entities: {A: {terms_file: absent.txt}}", "absent.txt"),
        ("entities: [A]\nteacher: gliner", "teacher: .*'local', 'dictionary', 'llm'"),
    ],
)
def test_an_invalid_file_is_refused_with_the_cause(read_labels, content, message):
    with pytest.raises(InputError, match=f"labels.yaml.*{message}"):
        read_labels(content)


def test_a_label_file_is_a_model_that_can_be_saved(read_labels, tmp_path):
    read_labels("entities: {Drug: [aspirin]}\nteacher: dictionary")
    Extractor.load(tmp_path / "labels.yaml").save(tmp_path / "saved")

    for path in (tmp_path / "labels.yaml", tmp_path / "saved"):
        (document,) = Extractor.load(path).extract(["Take Aspirin."])
        assert [(e.text, e.label) for e in document.entities] == [("Aspirin", "Drug")]
        with pytest.raises(ModelError, match="defines a teacher"):
            read_manifest(path)
