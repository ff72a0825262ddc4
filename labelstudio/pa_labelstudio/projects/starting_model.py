"""Gives a project a copy of a trained model to start from, under the project's label names."""

import json
import logging
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pa_labelstudio.labeling_config import Label, LabelingConfig
from pa_labelstudio.projects.connection import LabelRename
from pa_labelstudio.projects.label_mapping import LabelMatch, build_labels, match_labels
from pa_labelstudio.projects.store import Project
from pa_model.errors import InputError
from pa_model.hashing import hash_value
from pa_model.models.manifest import MANIFEST_FILE, read_manifest
from pa_platform.registry.client import Registry
from pa_platform.registry.location import ModelLocation
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import PromotionReason, Version, VersionTag

logger = logging.getLogger(__name__)

_COPY_DIGEST_TAG = "copy_digest"


@dataclass(frozen=True)
class StartingModel:
    location: ModelLocation
    match: LabelMatch
    renamed: dict[Label, str]
    """The labels that the copy has under the project's names, so training can continue from it."""
    merged: dict[Label, str]
    """The labels whose new name another label has. Only their predictions are renamed."""


def plan_starting_model(
    location: ModelLocation, config: LabelingConfig, mapping: Mapping[str, str]
) -> StartingModel:
    """Match a model's labels with the project's. It changes nothing.

    Raises:
        ArcloopError: The model cannot be read, or `mapping` does not fit it or the config.
    """
    manifest = read_manifest(location.directory)
    labels = build_labels(manifest.entity_labels, manifest.relation_labels)
    match = match_labels(labels, config, mapping)
    changed = {label: name for label, name in match.new_names.items() if name != label.name}
    taken = set(labels).difference(changed)
    renamed, merged = dict[Label, str](), dict[Label, str]()
    for label, name in changed.items():
        (merged if Label(label.kind, name) in taken else renamed)[label] = name
        taken.add(Label(label.kind, name))
    if conflicts := taken.intersection(merged):
        raise InputError(
            f"--map cannot merge {min(conflicts).name!r} into another label and also give that "
            "name to a third. Omit one of the two."
        )
    return StartingModel(location, match, renamed, merged)


def import_starting_model(project: Project, registry: Registry, model: StartingModel) -> None:
    """Register a copy of `model`, and promote it unless the champion was trained or chosen.

    The caller holds the project's lock. A repeated call registers no second copy.

    Raises:
        ArcloopError: The registry is unavailable.
    """
    if mismatch := model.match.describe_mismatch(model.location.name):
        logger.warning("Some labels do not match. %s %s", mismatch, model.match.describe_remedy())
    champion = registry.find_version(ModelReference(project.name))
    version = _ensure_copy(project.name, registry, model)
    connection = project.load_connection()
    renames = [
        LabelRename(
            old=label, new_name=name, last_version=version.number, only_version=version.number
        )
        for label, name in model.merged.items()
    ]
    if missing := [rename for rename in renames if rename not in connection.renames]:
        update = {"renames": (*connection.renames, *missing)}
        project.save_connection(connection.model_copy(update=update))
    reason = champion.tags.get(VersionTag.PROMOTION_REASON) if champion else None
    if champion == version:
        return
    if champion is None or reason == PromotionReason.STARTING_MODEL:
        registry.promote_version(version, PromotionReason.STARTING_MODEL)
        logger.info("%s: starts from a copy of %s", project.name, model.location.name)
    else:
        message = "%s stays the champion. %s is registered as %s: `arcloop promote %s` serves it."
        logger.warning(message, champion.full_name, model.location.name, *[version.full_name] * 2)


def _ensure_copy(name: str, registry: Registry, model: StartingModel) -> Version:
    manifest = _rename_manifest_labels(model.location.directory, model.renamed)
    digest = hash_value([manifest, sorted(model.merged.items())])
    for version in registry.list_versions(name):
        if version.tags.get(_COPY_DIGEST_TAG) == digest and not version.is_pruned:
            return version
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory, "model")
        shutil.copytree(model.location.directory, directory, copy_function=shutil.copyfile)
        (directory / MANIFEST_FILE).write_text(manifest, "utf-8")
        tags = {VersionTag.COPY_OF: model.location.name, _COPY_DIGEST_TAG: digest}
        return registry.import_version(name, directory, tags)


def _rename_manifest_labels(directory: Path, new_names: Mapping[Label, str]) -> str:
    """Return the manifest's JSON. It keeps its format version, which the weights depend on."""
    fields = json.loads((directory / MANIFEST_FILE).read_bytes())
    names = {(label.kind.value, label.name): name for label, name in new_names.items()}

    def get_name(kind: str, name: str) -> str:
        return names.get((kind, name), name)

    schema, config = fields["labels"], fields["config"]
    schema["labels"] = [(kind, get_name(kind, name)) for kind, name in schema["labels"]]
    schema["signatures"] = [
        (get_name("entity", head), get_name("relation", name), get_name("entity", tail))
        for head, name, tail in schema["signatures"]
    ]
    config["symmetric"] = [get_name("relation", name) for name in config.get("symmetric", ())]
    return json.dumps(fields, indent=1)
