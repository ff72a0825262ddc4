import json
import re

import pytest
from typer.testing import CliRunner

from pa_cli.main import app
from pa_model import ArcloopError, Document, Entity, read
from pa_platform.compute import batch_prediction
from pa_platform.compute.prediction_checkpoint import open_checkpoint

TEXTS = [f"Text {number}" for number in range(7)]
BATCH_SIZE = 2


class RecordingModel:
    """Scores "Text 3" as 0.3, and raises KeyboardInterrupt at `interrupting_text`."""

    def __init__(self):
        self.texts, self.interrupting_text = [], None

    def extract(self, documents, keep_entities):
        texts = [document.text for document in documents]
        if self.interrupting_text in texts:
            raise KeyboardInterrupt
        self.texts += texts
        return [
            Document(text=t, entities=[Entity(start=0, end=4, label="X", score=int(t[-1]) / 10)])
            for t in texts
        ]


@pytest.fixture
def model(monkeypatch, tmp_path):
    model = RecordingModel()
    monkeypatch.setattr(batch_prediction, "load_model", lambda path: model)
    monkeypatch.setattr(batch_prediction, "MAX_TEACHER_BATCH_DOCUMENTS", BATCH_SIZE)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.yaml").write_text("entities: [X]")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    return model


@pytest.fixture
def checkpoint_path(model, tmp_path):
    """The checkpoint of a run that was interrupted after four records."""
    model.interrupting_text = TEXTS[5]
    assert "again to resume" in run_predict("-o", "out.jsonl").stderr
    assert not (tmp_path / "out.jsonl").exists()
    model.texts, model.interrupting_text = [], None
    (path,) = tmp_path.glob(".*")
    return path


def run_predict(*options):
    arguments = ["predict", "labels.yaml", "texts.txt", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def read_output_texts():
    return [document.text for document in read("out.jsonl")]


def test_min_score_drops_entities(model):
    lines = run_predict("--min-score", "0.5").stdout.splitlines()
    assert [len(json.loads(line)["entities"]) for line in lines] == [0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("options", [("-o", "out.docx"), ("--min-score", "50")])
def test_an_invalid_option_is_rejected_before_any_prediction(model, options):
    with pytest.raises(ArcloopError, match=r"\.docx|from 0 to 1"):
        run_predict(*options)
    assert model.texts == []


def test_progress_counts_whole_batches(model, monkeypatch):
    monkeypatch.setattr(batch_prediction, "PROGRESS_INTERVAL_SECONDS", 0)
    assert re.findall(r"predicted: (\d+)", run_predict().stderr) == ["2", "4", "6", "7"]


def test_an_interrupted_run_resumes(model, checkpoint_path):
    assert "Resuming after 4" in run_predict("-o", "out.jsonl").stderr
    assert (model.texts, read_output_texts()) == (TEXTS[4:], TEXTS)
    assert not checkpoint_path.exists()


def test_a_truncated_line_is_predicted_again(model, checkpoint_path):
    checkpoint_path.write_bytes(checkpoint_path.read_bytes()[:-1])
    run_predict("-o", "out.jsonl")
    assert (model.texts, read_output_texts()) == (TEXTS[3:], TEXTS)


@pytest.mark.parametrize("texts", [[TEXTS[0], "Edited 1", *TEXTS[2:]], TEXTS[:1]])
def test_a_changed_input_is_predicted_from_the_change(model, checkpoint_path, tmp_path, texts):
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    run_predict("-o", "out.jsonl")
    assert (model.texts, read_output_texts()) == (texts[1:], texts)


def test_another_model_reuses_nothing(model, checkpoint_path, tmp_path):
    (tmp_path / "labels.yaml").write_text("entities: [X, Y]")
    run_predict("-o", "out.jsonl")
    assert model.texts == TEXTS


def test_two_runs_cannot_share_an_output(model, tmp_path):
    with open_checkpoint(tmp_path / "out.jsonl", ""), pytest.raises(ArcloopError, match="another"):
        run_predict("-o", "out.jsonl")
