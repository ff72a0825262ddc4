"""Resolves what `connect` starts a project from: a trained model, a label file, both or neither."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from pa_labelstudio.labeling_config import LabelingConfig
from pa_labelstudio.projects.label_mapping import LabelMatch, build_labels, match_labels
from pa_labelstudio.projects.starting_model import StartingModel, plan_starting_model
from pa_labelstudio.projects.store import Project, ProjectStore
from pa_model.errors import InputError
from pa_model.labels import LabelSet
from pa_model.models.loading import read_model_definition
from pa_model.models.manifest import TeacherManifest
from pa_platform.registry.client import Registry
from pa_platform.registry.location import locate_model
from pa_platform.registry.references import ModelReference, is_model_path

logger = logging.getLogger(__name__)


class Sources(NamedTuple):
    model: StartingModel | None = None
    labels: LabelSet | None = None


def resolve_requested_model(
    reference: str, config: LabelingConfig, mapping: Mapping[str, str]
) -> Sources:
    """Resolve `--from` and `--map`.

    Raises:
        ArcloopError: There is no such model, it shares no entity label with the project, or
            `mapping` does not fit.
    """
    sources = _resolve_model(reference, config, mapping)
    if sources.labels and mapping:
        raise InputError(f"--map needs a trained model. Rename the labels in {reference} instead.")
    if (model := sources.model) and not model.match.has_entity_label:
        raise InputError(_describe_unusable_model(model))
    return sources


def resolve_served_model(
    reference: str, project: Project, registry: Registry, config: LabelingConfig
) -> Sources:
    """Resolve the model of `arcloop serve MODEL`, if a project without a champion can use it.

    The model of another connected project is never used.
    """
    if not is_model_path(reference):
        served = ModelReference.parse_text(reference)
        is_connected = ProjectStore(project.workspace).get_project(served.name).is_connected
        # `up` serves its own project's name, which has no version before the first training.
        if is_connected or registry.find_version(served) is None:
            return Sources()
    if registry.get_state(project.name).champion is not None:
        return Sources()
    sources = _resolve_model(reference, config, {})
    if (model := sources.model) and not model.match.has_entity_label:
        logger.warning("The project starts without a model: %s", _describe_unusable_model(model))
        return Sources()
    if sources.labels and not _match_label_set(sources.labels, config).has_entity_label:
        return Sources()
    return sources


def check_label_set(labels: LabelSet, config: LabelingConfig) -> None:
    """Log the labels that only the label file or only the config has.

    Raises:
        InputError: They share no entity label.
    """
    match = _match_label_set(labels, config)
    mismatch = match.describe_mismatch("the label file")
    remedy = "Edit the file, or the config under Settings > Labeling Interface."
    if not match.has_entity_label:
        raise InputError(f"no entity label matches. {mismatch} {remedy}")
    if mismatch:
        logger.warning("Some labels do not match. %s %s", mismatch, remedy)


def _resolve_model(reference: str, config: LabelingConfig, mapping: Mapping[str, str]) -> Sources:
    location = locate_model(reference)
    if isinstance(definition := read_model_definition(location.directory), TeacherManifest):
        return Sources(labels=definition.labels)
    return Sources(model=plan_starting_model(location, config, mapping))


def _match_label_set(labels: LabelSet, config: LabelingConfig) -> LabelMatch:
    return match_labels(build_labels(labels.entities, labels.relations), config, {})


def _describe_unusable_model(model: StartingModel) -> str:
    mismatch = model.match.describe_mismatch(model.location.name)
    return f"no entity label matches. {mismatch} {model.match.describe_remedy()}"
