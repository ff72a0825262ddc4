"""The manifest of a saved model, which is read without torch."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from pa_model.config import TrainConfig
from pa_model.document import Document
from pa_model.errors import ModelError
from pa_model.inference.calibration import Calibration
from pa_model.labels import LabelSet, is_label_file
from pa_model.schema import Schema
from pa_model.text.examples import UNTYPED_RELATION
from pa_model.text.segmentation import Segmentation, TokenFormat
from pa_model.text.sentences import Boundary

FORMAT_VERSION = 2
MANIFEST_FILE = "arcloop.json"


class ModelType(StrEnum):
    SUPERVISED = "supervised"
    TEACHER = "teacher"


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    model_type: ModelType = ModelType.SUPERVISED
    config: TrainConfig
    labels: Schema
    segmentation: Segmentation
    calibration: Calibration
    checksums: dict[str, str] = {}
    """The SHA-256 of each other file, by its relative path."""
    trained_on: list[str]
    """See `Model.trained_on`."""
    annotation_hashes: list[str]
    """The `hash_annotation` of each training document, by which a warm start finds new ones."""

    @property
    def entity_labels(self) -> list[str]:
        return self.labels.entity_labels

    @property
    def relation_labels(self) -> list[str]:
        return [label for label in self.labels.relation_labels if label != UNTYPED_RELATION]


class TeacherManifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    model_type: ModelType = ModelType.TEACHER
    labels: LabelSet
    annotations: list[Document]
    checksums: dict[str, str] = {}


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest of the trained model in `directory`.

    Raises:
        ModelError: See `read_any_manifest`, or the model is a teacher.
    """
    manifest = None if is_label_file(directory) else read_any_manifest(directory)
    if not isinstance(manifest, Manifest):
        raise ModelError(f"{directory} defines a teacher, and a trained model is required here")
    return manifest


def read_any_manifest(directory: Path) -> Manifest | TeacherManifest:
    """Read the manifest of the model in `directory`, in any format version up to the current.

    Raises:
        ModelError: There is no model, or it is damaged or has a newer format.
    """
    if not (directory / MANIFEST_FILE).is_file():
        raise ModelError(
            f"{directory} is not an arcloop model, as it has no {MANIFEST_FILE}; "
            "give a directory that `arcloop train --out` wrote"
        )
    try:
        fields = json.loads((directory / MANIFEST_FILE).read_bytes())
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise ModelError(
                f"{directory} has model format version {version}, and this arcloop reads up to "
                f"version {FORMAT_VERSION}; upgrade arcloop"
            )
        if fields.get("model_type") == ModelType.TEACHER:
            return TeacherManifest.model_validate(fields)
        return Manifest.model_validate(_migrate_format_1(fields) if version == 1 else fields)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise describe_damage(directory, error) from error


def describe_damage(directory: Path, cause: object) -> ModelError:
    return ModelError(f"the model in {directory} is damaged ({cause}); copy or train it again")


def _migrate_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    # Its training data may have had entities and relations across sentences.
    segmentation = Segmentation(
        token_format=TokenFormat.RAW,
        max_entity_boundary=Boundary.SENTENCE,
        max_relation_boundary=Boundary.SENTENCE,
        max_sentence_distance=None,
    )
    annotation_hashes = fields.pop("annotations", [])
    return fields | {"segmentation": segmentation, "annotation_hashes": annotation_hashes}
