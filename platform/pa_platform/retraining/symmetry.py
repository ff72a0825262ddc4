"""Passes a label file's symmetric relations on to training."""

from pa_model.config import TrainConfig
from pa_model.labels import LabelSet


def add_symmetric_labels(config: TrainConfig, labels: LabelSet | None) -> TrainConfig:
    """Return `config` with the relations that `labels` marks as symmetric."""
    names = [name for name, label in labels.relations.items() if label.symmetric] if labels else []
    symmetric = tuple(dict.fromkeys([*config.symmetric, *names]))
    return config.model_copy(update={"symmetric": symmetric}) if names else config
