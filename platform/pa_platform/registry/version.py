"""One version of a registered model: its tags and its weights."""

import shutil
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from pa_model.atomic import write_atomically
from pa_model.errors import ModelError
from pa_model.hashing import hash_value
from pa_platform.registry.errors import translate_mlflow_errors
from pa_platform.registry.packaging import MODEL_DATA_PATH
from pa_platform.registry.tracking import Tracking


class VersionTag:
    """The keys of a version's tags. Workspaces store them, so they never change."""

    COPY_OF = "copy_of"
    DATA_DIGEST = "data_digest"
    DOCUMENT_COUNT = "documents"
    DOCUMENT_COUNT_AT_COLD_START = "documents_at_scratch"
    GATE_DESCRIPTION = "gate"
    GATE_REASON = "gate_reason"
    HAS_VALIDATION_SET = "validated"
    PINNED_UNTIL = "pinned_until"
    PROMOTION_DESCRIPTION = "serving_because"
    """Only versions that arcloop 0.1 promoted have it, in place of PROMOTION_REASON."""
    PROMOTION_REASON = "promotion_reason"
    LEARNED_FROM_TEACHER = "learned_from_teacher"
    PRUNED = "pruned"
    ROLLED_BACK_FROM = "rolled_back_from"
    STARTED_FROM = "started_from"
    TRAINED_BY_LOOP = "trained_by_loop"


class PromotionReason(StrEnum):
    FIRST_VERSION = "first_version"
    STARTING_MODEL = "starting_model"
    MANUAL = "manual"
    GATE = "gate"
    ROLLBACK = "rollback"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str | None
    source: str
    """The URI of the MLflow model."""
    tags: dict[str, str] = field(compare=False)
    tracking: Tracking = field(compare=False, repr=False)

    @property
    def full_name(self) -> str:
        return f"{self.name}/{self.number}"

    @property
    def is_pruned(self) -> bool:
        return VersionTag.PRUNED in self.tags

    @property
    def has_learned_from_teacher(self) -> bool:
        return self.tags.get(VersionTag.LEARNED_FROM_TEACHER) == "true"

    @property
    def is_trained_by_loop(self) -> bool:
        return VersionTag.TRAINED_BY_LOOP in self.tags

    @property
    def document_count(self) -> int | None:
        """The number of training documents, if arcloop trained this version."""
        count = self.tags.get(VersionTag.DOCUMENT_COUNT)
        return int(count) if count else None

    def describe_gate(self) -> str:
        """Return the promotion gate's finding, or "" if the gate did not run."""
        return self.tags.get(VersionTag.GATE_DESCRIPTION, "")

    def describe_promotion(self) -> str:
        """Return why this version last became the champion."""
        match self.tags.get(VersionTag.PROMOTION_REASON):
            case PromotionReason.FIRST_VERSION:
                return "it is the first version"
            case PromotionReason.STARTING_MODEL:
                original = self.tags.get(VersionTag.COPY_OF, "another model")
                return f"a copy of {original}, which the project starts from"
            case PromotionReason.MANUAL:
                return "promoted with `arcloop promote`"
            case PromotionReason.GATE:
                return self.describe_gate()
            case PromotionReason.ROLLBACK:
                return f"rolled back from version {self.tags[VersionTag.ROLLED_BACK_FROM]}"
        return self.tags.get(VersionTag.PROMOTION_DESCRIPTION, "its alias was set in MLflow")

    @translate_mlflow_errors()
    def get_directory(self) -> Path:
        """Return the saved model's directory. Remote weights are downloaded on the first call.

        Raises:
            ModelError: The weights were pruned.
            ServiceError: The download failed.
        """
        from mlflow.artifacts import download_artifacts

        if self.is_pruned:
            raise ModelError(
                f"the weights of {self.full_name} were pruned. `arcloop status {self.name}` "
                "lists the versions that are kept."
            )
        uri = urlparse(self.source)
        if uri.scheme in ("", "file"):
            return Path(url2pathname(uri.path)) / MODEL_DATA_PATH
        directory = self._download_directory
        with self.tracking.workspace.get_lock("download"):
            if not directory.exists():
                with write_atomically(directory) as temporary_path, translate_mlflow_errors():
                    downloaded = download_artifacts(
                        f"{self.source}/{MODEL_DATA_PATH}",
                        dst_path=str(temporary_path.parent),
                        tracking_uri=self.tracking.uri,
                    )
                    Path(downloaded).rename(temporary_path)
        return directory

    @translate_mlflow_errors()
    def set_tag(self, key: str, value: str) -> None:
        self.tracking.client.set_model_version_tag(self.name, str(self.number), key, value)

    @translate_mlflow_errors()
    def delete_weights(self) -> None:
        """Delete the weights. The run, its scores and its data snapshot are kept."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        self.set_tag(VersionTag.PRUNED, "true")
        get_artifact_repository(self.source, self.tracking.uri).delete_artifacts(MODEL_DATA_PATH)
        shutil.rmtree(self._download_directory, ignore_errors=True)

    @property
    def _download_directory(self) -> Path:
        # A version that was registered from outside arcloop may have no run.
        name = self.run_id or hash_value(self.source)
        return self.tracking.workspace.ensure_directory("downloads") / name
