"""Models saved in format version 1 keep their predictions. Never regenerate these files."""

import shutil

import pytest
from support.tagging import FORMAT_1_MODELS, NEWS, get_annotations, get_scores

from pa_model import ArcloopError, Document, Extractor, TrainConfig, train
from pa_model.models.manifest import FORMAT_VERSION, read_manifest

NAMES = ["bilstm-rows", "bilstm-arcs", "transformer-arcs", "modernbert-arcs"]


@pytest.mark.parametrize("name", NAMES)
def test_a_model_gives_its_recorded_predictions_also_when_saved_again(name, tmp_path):
    lines = (FORMAT_1_MODELS / f"{name}.jsonl").read_text("utf-8").splitlines()
    recorded = [Document.model_validate_json(line) for line in lines]
    Extractor.load(FORMAT_1_MODELS / name, device="cpu").save(tmp_path)
    assert read_manifest(tmp_path).format_version == FORMAT_VERSION
    for directory in (FORMAT_1_MODELS / name, tmp_path):
        predicted = Extractor.load(directory, device="cpu").extract(d.text for d in recorded)
        for document, expected in zip(predicted, recorded, strict=True):
            assert get_annotations(document) == get_annotations(expected)
            assert get_scores(document) == pytest.approx(get_scores(expected), abs=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_warm_start_keeps_the_weights(name):
    config = TrainConfig(epochs=1, learning_rate=1e-9, encoder_learning_rate=1e-9)
    extractor = train(NEWS, [], config, warm_start=FORMAT_1_MODELS / name)
    assert list(map(get_annotations, extractor.extract(NEWS))) == list(map(get_annotations, NEWS))


def test_invisible_characters_and_paragraphs_are_handled_at_prediction_time():
    extractor = Extractor.load(FORMAT_1_MODELS / "bilstm-arcs")
    expected, hyphenated, divided = extractor.extract(
        [NEWS[0].text, "Nor\xadvex owns Tal\xadmo.", "Norvex owns\n\nTalmo."]
    )
    assert get_scores(hyphenated) == pytest.approx(get_scores(expected), abs=1e-6)
    assert expected.relations
    assert not divided.relations


def test_a_model_of_tokenized_sentences_gets_its_input_in_that_form():
    extractor = Extractor.load(FORMAT_1_MODELS / "tokenized-arcs")
    (document,) = extractor.extract(
        ["Tomas Quenby lives in Eldwick. Anna Brixton lives in Marlow."]
    )
    names = [entity.text for entity in document.entities]
    assert names == ["Tomas Quenby", "Eldwick", "Anna Brixton", "Marlow"]
    assert [(r.head, r.tail) for r in document.relations] == [(0, 1), (2, 3)]


def test_weights_with_nan_are_refused(tmp_path):
    weights = (
        shutil.copytree(FORMAT_1_MODELS / "bilstm-arcs", tmp_path / "model") / "model.safetensors"
    )
    weights.write_bytes(weights.read_bytes()[:-8] + b"\xff" * 8)
    with pytest.raises(ArcloopError, match="NaN"):
        Extractor.load(weights.parent)
