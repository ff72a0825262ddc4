"""Parses, builds and edits Label Studio's labeling configs."""

from pa_labelstudio.labeling_config.config import Label, LabelingConfig, LabelKind, LabelTag
from pa_labelstudio.labeling_config.editing import (
    PLACEHOLDER_ENTITY_LABELS,
    PLACEHOLDER_RELATION_LABELS,
    build_config,
    build_config_from_label_set,
    rename_config_label,
)
from pa_labelstudio.labeling_config.parsing import parse_config, parse_label_set

__all__ = [
    "PLACEHOLDER_ENTITY_LABELS",
    "PLACEHOLDER_RELATION_LABELS",
    "Label",
    "LabelKind",
    "LabelTag",
    "LabelingConfig",
    "build_config",
    "build_config_from_label_set",
    "parse_config",
    "parse_label_set",
    "rename_config_label",
]
