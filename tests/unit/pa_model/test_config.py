import subprocess
import sys

import pytest
import torch
from pydantic import ValidationError
from support.tagging import NEWS

from pa_model import ArcloopError, Document, TrainConfig
from pa_model.config import PRESETS, can_warm_start, resolve_config, resolve_warm_start_config


@pytest.mark.parametrize("preset", [None, *PRESETS])
def test_resolving_is_idempotent_and_survives_json(preset):
    config = TrainConfig(preset=preset, seed=3)
    resolved = resolve_config(config, NEWS)
    assert resolve_config(resolved, []) == resolved
    assert (
        resolve_config(TrainConfig.model_validate_json(config.model_dump_json()), NEWS) == resolved
    )
    assert resolved.model_dump().keys() == TrainConfig.model_fields.keys()


def test_choices_override_the_preset_and_none_is_no_choice():
    config = resolve_config(TrainConfig(preset="paper", batch_size=4, encoder=None), NEWS)
    assert (config.decoder, config.batch_size, config.encoder) == ("rows", 4, "bilstm")


@pytest.mark.parametrize(
    ("text", "gpu", "preset"),
    [
        ("Norvex owns Talmo.", False, "small"),
        ("Norvex owns Talmo.", True, "base"),
        ("诺维克斯拥有塔尔莫。", False, "multilingual"),
        ("Norvex übernimmt die Talmo-Gruppe für zwei Millionen.", True, "multilingual"),
    ],
)
def test_the_automatic_preset(monkeypatch, text, gpu, preset):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
    assert resolve_config(None, [Document(text=text)]).preset == preset


def test_a_misspelled_setting_is_refused():
    with pytest.raises(ValidationError, match="epoks"):
        TrainConfig(epoks=None)


def test_a_warm_start_applies_explicit_settings_and_resets_the_epochs():
    previous = resolve_config(TrainConfig(preset="fast", lstm_size=8, epochs=9), NEWS)
    config = resolve_warm_start_config(TrainConfig(symmetric=("peer",), seed=4), previous)
    assert dict(config) == dict(previous) | {"epochs": None, "seed": 4, "symmetric": ("peer",)}


@pytest.mark.parametrize("change", [{"preset": "small"}, {"lstm_size": 9}, {"decoder": "rows"}])
def test_a_warm_start_rejects_another_architecture(change):
    previous = resolve_config(TrainConfig(preset="fast", lstm_size=8), NEWS)
    assert can_warm_start(TrainConfig(preset="fast", lstm_size=8), previous)
    assert not can_warm_start(TrainConfig(**change), previous)
    with pytest.raises(ArcloopError, match="cannot change"):
        resolve_warm_start_config(TrainConfig(**change), previous)


def test_settings_and_scoring_do_not_import_torch():
    modules = "pa_model.config, pa_model.training.progress, pa_model.evaluation"
    modules += ", pa_model.models.storage, pa_model.training.holdout, pa_model.extractor"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
