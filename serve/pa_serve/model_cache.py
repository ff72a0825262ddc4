"""The models that a replica holds, each following its reference in the registry."""

import logging
import math
import threading
import time
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache
from pydantic import BaseModel

from pa_model.errors import ArcloopError, ModelError, ServiceError
from pa_model.hashing import hash_value
from pa_model.labels import LocalTeacherConfig
from pa_model.models.loading import load_model
from pa_model.models.protocol import Model
from pa_model.models.teachers.teacher import Teacher
from pa_platform.registry.client import Registry, get_alias_change_time, open_registry
from pa_platform.registry.references import ModelReference, is_model_path
from pa_platform.registry.retention import pin_version
from pa_platform.settings import Settings
from pa_platform.workspace import write_record

logger = logging.getLogger(__name__)

REFRESH_INTERVAL_SECONDS = 1.0
MAX_POLLED_ENTRIES = 4
"""In each interval, in turn. A promotion from this workspace refreshes all entries at once."""
RETRY_INTERVAL_SECONDS = 30.0
MAX_REQUESTED_MODELS = 16
PROJECT_MODEL_TTL_SECONDS = 3600
_WARM_UP_TEXT = "The first call is slow, and shows whether the model runs."


@dataclass(frozen=True)
class LoadedModel:
    name: str
    """`name/version`, or the name of the model's directory or label file."""
    model: Model
    run_id: str | None = None


class _ResolvedVersion(BaseModel):
    """A reference's last version, stored so that a replica can start while MLflow is down."""

    name: str
    directory: Path
    run_id: str | None


@dataclass(eq=False)
class _Entry:
    reference: ModelReference
    loaded_model: LoadedModel | None = None
    is_initialized: bool = False
    poll_time: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class ModelCache:
    """Loads each model on first use, and replaces it when its alias moves.

    A replacement assigns one attribute, so a request keeps the model that it started with.

    Args:
        settings: The location of the registry.
        default: The path or the reference of the model for requests that name none.
    """

    def __init__(self, settings: Settings, default: str | None) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._requested: LRUCache[ModelReference, _Entry] = LRUCache(MAX_REQUESTED_MODELS)
        self._projects: TTLCache[ModelReference, _Entry] = TTLCache(
            math.inf, PROJECT_MODEL_TTL_SECONDS
        )
        # An entry lives while a cache above or the default refers to it.
        self._entries: WeakValueDictionary[ModelReference, _Entry] = WeakValueDictionary()
        self._retry_times: dict[str, float] = {}
        self._alias_change_time = 0.0
        self._find_fallback: Callable[[str], LoadedModel | None] = lambda name: None
        self._default: LoadedModel | _Entry | None = None
        if default and is_model_path(default):
            self._default = _load_path(Path(default).resolve())
        elif default:
            self._default = self._get_entry(ModelReference.parse_text(default), {})
        threading.Thread(target=self._refresh_forever, daemon=True).start()

    @cached_property
    def registry(self) -> Registry:
        return open_registry(self._settings)

    def set_fallback(self, find_model: Callable[[str], LoadedModel | None]) -> None:
        """Serve `find_model(name)` to API requests while `name` has no champion."""
        self._find_fallback = find_model

    def get_default(self) -> LoadedModel | None:
        """Return the model for a request that names none. This loads no model."""
        if isinstance(self._default, _Entry):
            return self._default.loaded_model or self._find_fallback(self._default.reference.name)
        return self._default

    def get_model(self, reference: ModelReference) -> LoadedModel | None:
        """Return a project's model, or None while it has no version. Only the first call blocks.

        The model stays loaded until it has been unused for PROJECT_MODEL_TTL_SECONDS.

        Raises:
            ArcloopError: The first load failed.
        """
        return self._get_entry(reference, self._projects).loaded_model

    def resolve_model(self, text: str) -> LoadedModel:
        """Return the model that a request names. `text` is never treated as a path.

        Raises:
            ModelError: There is no such model, or it does not load.
            ServiceError: MLflow is unavailable.
        """
        default = self.get_default()
        if default and text == default.name:
            return default
        reference = ModelReference.parse_text(text)
        entry = self._entries.get(reference)
        if not (entry and entry.loaded_model):
            try:
                # Checked first, so that a mistyped name evicts nothing.
                self.registry.resolve_version(reference)
            except ModelError:
                fallback = self._find_fallback(reference.name)
                is_champion = reference == ModelReference(reference.name)
                if fallback and (is_champion or text == fallback.name):
                    return fallback
                raise
        if loaded_model := self._get_entry(reference, self._requested).loaded_model:
            return loaded_model
        raise ModelError(f"{text} is not loaded yet. Try again.")

    def _get_entry(
        self, reference: ModelReference, cache: MutableMapping[ModelReference, _Entry]
    ) -> _Entry:
        with self._lock:
            entry = cache[reference] = self._entries.setdefault(reference, _Entry(reference))
        if not entry.is_initialized:
            with entry.lock:
                if not entry.is_initialized:
                    self._initialize_entry(entry)
        return entry

    def _initialize_entry(self, entry: _Entry) -> None:
        try:
            self._refresh_entry(entry)
        except ServiceError:
            path = self._get_record_path(entry.reference)
            if not path.exists():
                raise
            entry.loaded_model = _load_version(
                _ResolvedVersion.model_validate_json(path.read_bytes())
            )
        entry.is_initialized = True

    def _refresh_entry(self, entry: _Entry) -> None:
        """Load the version that the entry's reference names now, unless it is already loaded."""
        version = self.registry.find_version(entry.reference)
        if version is None:
            return
        if entry.reference.version is not None:
            with suppress(ArcloopError):  # A read-only registry must still serve.
                pin_version(version)
        current = entry.loaded_model
        if current and (current.name, current.run_id) == (version.full_name, version.run_id):
            return
        if time.monotonic() < self._retry_times.get(version.full_name, 0):
            return
        try:
            resolved = _ResolvedVersion(
                name=version.full_name, directory=version.get_directory(), run_id=version.run_id
            )
            entry.loaded_model = _load_version(resolved)
        except Exception:
            self._retry_times[version.full_name] = time.monotonic() + RETRY_INTERVAL_SECONDS
            raise
        if self._settings.tracking_uri:
            with suppress(ArcloopError):  # So must a full disk.
                write_record(self._get_record_path(entry.reference), resolved)

    def _get_record_path(self, reference: ModelReference) -> Path:
        key = hash_value([self._settings.tracking_uri, str(reference)])
        return self._settings.home / "downloads" / f"reference-{key}.json"

    def _refresh_forever(self) -> None:
        while True:
            time.sleep(REFRESH_INTERVAL_SECONDS)
            self._refresh_entries()

    def _refresh_entries(self) -> None:
        with self._lock:
            self._projects.expire()
            entries = [entry for entry in self._entries.values() if entry.is_initialized]
        change_time = get_alias_change_time(self._settings.workspace)
        if change_time == self._alias_change_time:
            entries = sorted(entries, key=lambda entry: entry.poll_time)[:MAX_POLLED_ENTRIES]
        self._alias_change_time = change_time
        for entry in entries:
            entry.poll_time = time.monotonic()
            try:
                self._refresh_entry(entry)
            except Exception as error:
                logger.warning(
                    "%s did not load; the previous model stays: %s", entry.reference, str(error)
                )


def _load_path(path: Path) -> LoadedModel:
    model = load_model(path)
    if isinstance(model, Teacher) and isinstance(model.labels.teacher, LocalTeacherConfig):
        model.extract([_WARM_UP_TEXT])  # Its networks load on the first call.
    return LoadedModel(path.name, model)


def _load_version(version: _ResolvedVersion) -> LoadedModel:
    model = load_model(version.directory)
    model.extract([_WARM_UP_TEXT])
    return LoadedModel(version.name, model, version.run_id)
