import pytest

from pa_model.errors import ModelError
from pa_platform.registry.location import locate_model


def test_a_label_file_is_a_model_and_a_missing_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.yaml").write_text("entities: [ORG]")

    assert locate_model("labels.yaml").directory == tmp_path / "labels.yaml"
    with pytest.raises(ModelError, match=r"no label file 'other\.yaml'"):
        locate_model("other.yaml")
