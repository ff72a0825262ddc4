"""The versions and aliases of registered models, with promotion and rollback."""

import json
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from pa_model.errors import ModelError, StorageError
from pa_platform.registry.errors import translate_mlflow_errors
from pa_platform.registry.packaging import MODEL_DATA_PATH, write_mlflow_metadata
from pa_platform.registry.references import CHAMPION, ModelReference
from pa_platform.registry.runs import RunStatus, start_run
from pa_platform.registry.tracking import Tracking
from pa_platform.registry.version import PromotionReason, Version, VersionTag
from pa_platform.settings import Settings
from pa_platform.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion, RegisteredModel

_ALIAS_SIGNAL_FILE = "aliases-changed"
_FORMER_CHAMPIONS_TAG = "former_champions"
_HELD_TAG = "held_by_rollback"
_MAX_FORMER_CHAMPIONS = 20
_MODEL_ARTIFACT_PATH = "model"


@dataclass(frozen=True)
class RegisteredModelState:
    aliases: dict[str, int]
    former_champions: list[int]
    """Version numbers, oldest first."""
    is_held: bool
    """Whether a rollback blocks automatic promotion."""

    @property
    def champion(self) -> int | None:
        return self.aliases.get(CHAMPION)


class Registry:
    """MLflow's model registry.

    The constructor and every method raise ServiceError if the MLflow server fails, and
    StorageError if the workspace's store does.
    """

    def __init__(self, settings: Settings) -> None:
        self.tracking = Tracking(settings)
        self._client = self.tracking.client

    def get_lock(self) -> FileLock:
        """Return the lock that serializes changes to versions and aliases. It is not reentrant."""
        return self.tracking.workspace.get_lock("registry")

    @translate_mlflow_errors()
    def list_names(self) -> list[str]:
        models = self._client.search_registered_models(max_results=1000)
        return sorted(model.name for model in models)

    def get_state(self, name: str) -> RegisteredModelState:
        """Return the aliases and the promotion history of `name`, which may be unregistered."""
        model = self._find_model(name)
        if model is None:
            return RegisteredModelState({}, [], is_held=False)
        return RegisteredModelState(
            aliases={alias: int(number) for alias, number in model.aliases.items()},
            former_champions=json.loads(model.tags.get(_FORMER_CHAMPIONS_TAG, "[]")),
            is_held=model.tags.get(_HELD_TAG) == "true",
        )

    @translate_mlflow_errors()
    def list_versions(self, name: str) -> list[Version]:
        """Return every version of `name`, oldest first."""
        versions = self._client.search_model_versions(f"name = '{name}'")
        return sorted(map(self._convert_version, versions), key=lambda version: version.number)

    def find_version(self, reference: ModelReference) -> Version | None:
        """Return the version that `reference` names, or None if there is none."""
        number = reference.version
        if number is None:
            number = self.get_state(reference.name).aliases.get(reference.alias)
        if number is None:
            return None
        version = _get_or_none(self._client.get_model_version, reference.name, str(number))
        return self._convert_version(version) if version else None

    def resolve_version(self, reference: ModelReference) -> Version:
        """Return the version that `reference` names. Raise ModelError if there is none."""
        if version := self.find_version(reference):
            return version
        name = reference.name
        if self._find_model(name) is None:
            raise ModelError(
                f"there is no model directory or registered model named {name!r}. "
                f"Registered: {', '.join(self.list_names()) or 'none'}."
            )
        missing = reference.alias if reference.version is None else f"version {reference.version}"
        raise ModelError(f"{name} has no {missing}. `arcloop status {name}` lists its versions.")

    @translate_mlflow_errors()
    def register_version(
        self, name: str, run_id: str, directory: Path, tags: Mapping[str, str]
    ) -> Version:
        """Store the saved model in `directory` with its run, as the next version of `name`.

        It is idempotent: a run that already has a version gets no second one.
        """
        for version in self._client.search_model_versions(f"run_id = '{run_id}'"):
            return self._convert_version(version)
        with tempfile.TemporaryDirectory() as temporary_directory:
            metadata_directory = Path(temporary_directory, "metadata")
            write_mlflow_metadata(metadata_directory)
            self._client.log_artifacts(run_id, str(metadata_directory), _MODEL_ARTIFACT_PATH)
        data_path = f"{_MODEL_ARTIFACT_PATH}/{MODEL_DATA_PATH}"
        self._client.log_artifacts(run_id, str(directory), data_path)
        source = f"{self._client.get_run(run_id).info.artifact_uri}/{_MODEL_ARTIFACT_PATH}"
        with self.get_lock():
            if self._find_model(name) is None:
                self._client.create_registered_model(name)
            version = self._client.create_model_version(name, source, run_id, dict(tags))
        return self._convert_version(version)

    def import_version(self, name: str, directory: Path, tags: Mapping[str, str]) -> Version:
        """Register a copy of the saved model in `directory` under a new run."""
        run = start_run(self.tracking, name, tags)
        status = RunStatus.FAILED
        try:
            version = self.register_version(name, run.run_id, directory, tags)
            status = RunStatus.FINISHED
        finally:
            run.end_run(status)
        return version

    @translate_mlflow_errors()
    def set_alias(self, alias: str, version: Version) -> None:
        self._client.set_registered_model_alias(version.name, alias, str(version.number))
        with suppress(OSError, StorageError):  # Replicas also poll, only less often.
            (self.tracking.workspace.ensure_directory("locks") / _ALIAS_SIGNAL_FILE).touch()

    @translate_mlflow_errors()
    def promote_version(self, version: Version, reason: PromotionReason) -> None:
        """Make `version` the champion, and release the hold of a rollback."""
        with self.get_lock():
            self._set_champion(version, reason, self.get_state(version.name))
            self._client.set_registered_model_tag(version.name, _HELD_TAG, "false")

    @translate_mlflow_errors()
    def promote_if_unchanged(
        self, version: Version, reason: PromotionReason, expected_champion: Version | None
    ) -> bool:
        """Make `version` the champion, unless that has changed or a rollback holds it.

        Returns:
            Whether `version` was promoted.
        """
        with self.get_lock():
            state = self.get_state(version.name)
            expected_number = expected_champion.number if expected_champion else None
            if state.is_held or state.champion != expected_number:
                return False
            self._set_champion(version, reason, state)
        return True

    @translate_mlflow_errors()
    def roll_back(self, name: str) -> Version:
        """Restore the previous champion of `name`, and hold it until the next manual promotion.

        Raises:
            ModelError: No former champion has its weights.
        """
        with self.get_lock():
            champion = self.resolve_version(ModelReference(name))
            former_champions = self.get_state(name).former_champions
            while former_champions:
                version = self.find_version(ModelReference(name, version=former_champions.pop()))
                if version and not version.is_pruned and version != champion:
                    self._client.set_registered_model_tag(name, _HELD_TAG, "true")
                    version.set_tag(VersionTag.ROLLED_BACK_FROM, str(champion.number))
                    version.set_tag(VersionTag.PROMOTION_REASON, PromotionReason.ROLLBACK.value)
                    self.set_alias(CHAMPION, version)
                    self._store_former_champions(name, former_champions)
                    return version
        raise ModelError(
            f"{name} has no earlier champion to go back to. `arcloop status {name}` lists its "
            f"versions, and `arcloop promote {name}/VERSION` serves one."
        )

    def _set_champion(
        self, version: Version, reason: PromotionReason, state: RegisteredModelState
    ) -> None:
        former_champions = state.former_champions
        if state.champion not in (None, version.number, *former_champions[-1:]):
            former_champions = [*former_champions, state.aliases[CHAMPION]]
        # The alias is the commit point, so it is written last.
        self._store_former_champions(version.name, former_champions)
        version.set_tag(VersionTag.PROMOTION_REASON, reason.value)
        self.set_alias(CHAMPION, version)

    def _store_former_champions(self, name: str, numbers: list[int]) -> None:
        value = json.dumps(numbers[-_MAX_FORMER_CHAMPIONS:])
        self._client.set_registered_model_tag(name, _FORMER_CHAMPIONS_TAG, value)

    def _find_model(self, name: str) -> RegisteredModel | None:
        return _get_or_none(self._client.get_registered_model, name)

    def _convert_version(self, version: ModelVersion) -> Version:
        return Version(
            version.name,
            int(version.version),
            version.run_id or None,
            str(version.source),
            dict(version.tags),
            self.tracking,
        )


def get_alias_change_time(workspace: Workspace) -> float:
    """Return when a process of `workspace` last moved an alias, or 0. It queries no MLflow."""
    try:
        return (workspace.root / "locks" / _ALIAS_SIGNAL_FILE).stat().st_mtime
    except OSError:
        return 0


def open_registry(settings: Settings, requested_name: str | None = None) -> Registry:
    """Open an existing registry, so that a mistyped model name creates no workspace.

    Args:
        settings: The location of the workspace or the MLflow server.
        requested_name: The model that the user asked for, which the error message names.

    Raises:
        ModelError: The workspace has no registry.
    """
    if not settings.tracking_uri and not (settings.home / "mlflow").exists():
        prefix = f"there is no model directory {requested_name!r}, and " if requested_name else ""
        raise ModelError(
            f"{prefix}no model is registered in {settings.home}. Run `arcloop train` first, "
            "or set ARCLOOP_HOME to the workspace that has your models."
        )
    return Registry(settings)


@translate_mlflow_errors()
def _get_or_none[T](get_resource: Callable[..., T], *arguments: str) -> T | None:
    from mlflow.exceptions import MlflowException

    try:
        return get_resource(*arguments)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
