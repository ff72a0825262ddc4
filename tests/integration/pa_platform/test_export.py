import json

import pytest
from support.corpus import make_corpus
from support.release import unpack_release_workspace

from pa_model import ArcloopError, Extractor
from pa_model.evaluation import evaluate
from pa_platform.export.exporting import export_model
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.settings import load_settings


def test_a_version_is_exported_with_its_data_counts_and_scores(tmp_path, monkeypatch):
    monkeypatch.setenv("ARCLOOP_HOME", str(unpack_release_workspace(tmp_path / "home")))
    version = Registry(load_settings()).resolve_version(ModelReference("news", version=2))
    gold = make_corpus(4, ["owns"])
    predicted = [document.model_copy(update={"relations": []}) for document in gold]
    scores = json.dumps(evaluate(gold, predicted).as_dict())
    version.tracking.client.log_text(version.run_id, scores, "evaluation/scores.json")
    directory = tmp_path / "exported"
    assert export_model("news", directory) == "news/3"
    assert export_model("news/2", directory) == "news/2"

    card = (directory / "README.md").read_text("utf-8")
    assert card.startswith("# news/2\n")
    assert "| Annotated documents given to the training | 52 |" in card
    assert "| All entities | 100.0 | 100.0 | 100.0 |" in card
    assert "| Relation owns | 0.0 | 0.0 | 0.0 |" in card
    extractor = Extractor.load(directory)
    assert all(f"| {label} | relation |" in card for label in extractor.relation_labels)
    extractor.save(directory)
    assert not (directory / "README.md").exists()


def test_a_model_directory_is_exported_and_nothing_is_lost(owns_model_directory, tmp_path):
    directory = tmp_path / "exported"
    export_model(str(owns_model_directory), directory)
    card = (directory / "README.md").read_text("utf-8")
    assert "| owns | relation | ORG → ORG |" in card and "No scores are recorded" in card
    with pytest.raises(ArcloopError, match="part of the model"):
        export_model(str(directory), directory / "copy")
    (directory / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(ArcloopError, match="checksum"):
        export_model(str(directory), tmp_path / "copy")
    (directory / "README.md").write_text("My notes.")
    with pytest.raises(ArcloopError, match="something other"):
        export_model(str(owns_model_directory), directory)


def test_a_label_file_is_exported_and_its_labels_stay_text(tmp_path):
    (tmp_path / "labels.yaml").write_text('entities: {"<b>_x_|y": "[a](b)\\n# c", Work_Title: t}')
    export_model(str(tmp_path / "labels.yaml"), tmp_path / "exported")
    card = (tmp_path / "exported" / "README.md").read_text("utf-8")
    assert r"| \<b\>\_x\_\|y | entity | \[a\](b)\\n\# c |" in card and "| Work_Title |" in card
    assert "Work_Title" in Extractor.load(tmp_path / "exported").entity_labels
