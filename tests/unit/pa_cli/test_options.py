import os
from pathlib import Path

import pytest

from pa_cli.options import load_train_config
from pa_model.errors import InputError
from pa_platform.settings import load_settings


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "epochs: 3\nseed: 1\nlearning_rate: 1e-2"),
        ("a.json", '{"epochs": 3, "seed": 1, "learning_rate": 1e-2}'),
        ("a.toml", "epochs = 3\nseed = 1\nlearning_rate = 1e-2"),
    ],
)
def test_options_override_the_config_file(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8-sig")
    config = load_train_config(tmp_path / name, seed=2, preset=None)
    assert config.model_dump() == {"epochs": 3, "seed": 2, "learning_rate": 0.01}


def test_the_config_file_may_be_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b"epochs: 3")
    os.close(writer)
    assert load_train_config(Path(f"/dev/fd/{reader}")).epochs == 3
    os.close(reader)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("epoch: 3", "no setting 'epoch'"),
        ("epochs: none", "a.yaml: epochs: Input should be a valid integer"),
        ("- 1", "must hold settings"),
        ("epochs", "must hold settings"),
        ("a: [", "must hold settings"),
    ],
)
def test_an_invalid_config_file_is_an_input_error(tmp_path, content, expected):
    (tmp_path / "a.yaml").write_text(content)
    with pytest.raises(InputError, match=expected):
        load_train_config(tmp_path / "a.yaml")


def test_a_uri_is_not_a_workspace(monkeypatch):
    monkeypatch.setenv("ARCLOOP_HOME", "s3://bucket/arcloop")
    with pytest.raises(InputError, match=r"ARCLOOP_HOME.*not a URI"):
        load_settings()
