"""The directories of the connected projects in a workspace."""

import logging
import os
import shutil
import time
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Self

from filelock import FileLock

from pa_labelstudio.instance import find_running_instance
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.migration import migrate_project, needs_migration
from pa_labelstudio.projects.records import DamagedRecordError, StoredRecord
from pa_model.errors import InputError, StorageError
from pa_platform.registry.references import validate_model_name
from pa_platform.workspace import Workspace, write_record

logger = logging.getLogger(__name__)

_PROJECTS_DIRECTORY = "projects"
# A file that is younger than this could change again without a new modification time.
_TIMESTAMP_RESOLUTION_SECONDS = 2


class Signal(StrEnum):
    """A notice for the controller. It is a file's modification time, so it survives a restart."""

    CHANGED = "changed"
    TRAINING_REQUESTED = "training-requested"


class Project:
    """One project's directory."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name, self.workspace = name, workspace
        self.directory = workspace.root / _PROJECTS_DIRECTORY / name

    @property
    def is_connected(self) -> bool:
        return (self.directory / Connection.FILE_NAME).exists()

    def require_connected(self) -> Self:
        """Return this project, or raise `InputError` if it is not connected."""
        if not self.is_connected:
            raise self._build_not_connected_error()
        return self

    def require_running_label_studio(self) -> Connection:
        """Return the connection, or raise `InputError` if its embedded server is stopped."""
        connection = self.load_connection()
        if connection.is_embedded and not find_running_instance(self.workspace):
            raise InputError(
                f"the Label Studio of {self.name} is not running. Start it with `arcloop up`."
            )
        return connection

    def get_lock(self) -> FileLock:
        """Return the lock to hold while changing the connection, or the project in Label Studio."""
        return self.workspace.get_lock(f"project-{self.name}")

    def load_connection(self) -> Connection:
        """Return the connection, after migrating the directory if arcloop 0.1 wrote it.

        Raises:
            InputError: The project is not connected.
            StorageError: The connection is damaged.
        """
        try:
            stat = (self.directory / Connection.FILE_NAME).stat()
            signature = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
            if time.time() - stat.st_mtime < _TIMESTAMP_RESOLUTION_SECONDS:
                return _read_connection.__wrapped__(self.workspace, self.directory, signature)
            return _read_connection(self.workspace, self.directory, signature)
        except FileNotFoundError:
            raise self._build_not_connected_error() from None
        except DamagedRecordError as error:
            raise DamagedRecordError(
                f"{error} To replace it, run `arcloop connect URL --project ID --name "
                f"{self.name}`, or `arcloop up --name {self.name}` for a project of `up`."
            ) from None

    def save_connection(self, connection: Connection) -> None:
        if not self.is_connected:
            self.delete()  # Records of an earlier connection must not pass to this one.
        self.workspace.ensure_directory(_PROJECTS_DIRECTORY, self.name)
        write_record(self.directory / connection.FILE_NAME, connection)

    def load_record[R: StoredRecord](self, record_type: type[R]) -> R:
        """Return a derived record, or its defaults if the file does not exist.

        Raises:
            StorageError: The file is damaged.
        """
        try:
            return record_type.read_file(self.directory)
        except FileNotFoundError:
            return record_type()

    def recover_record[R: StoredRecord](self, record_type: type[R]) -> R:
        """Like `load_record`, for the record's writer: rename a damaged file, and use defaults."""
        try:
            return self.load_record(record_type)
        except DamagedRecordError as error:
            path = self.directory / record_type.FILE_NAME
            backup = path.replace(path.with_suffix(".damaged"))
            logger.warning("%s It was renamed to %s, and is rebuilt.", str(error), backup.name)
            return record_type()

    def save_record(self, record: StoredRecord) -> None:
        """Write a derived record, unless the project has been disconnected."""
        if self.is_connected:
            write_record(self.directory / record.FILE_NAME, record)

    def delete(self) -> None:
        """Delete the connection and all records. The model's versions stay in the registry."""
        (self.directory / Connection.FILE_NAME).unlink(missing_ok=True)
        shutil.rmtree(self.directory, ignore_errors=True)

    def send_signal(self, signal: Signal, now: float | None = None) -> None:
        path, now = self.directory / signal, now or time.time()
        with suppress(FileNotFoundError):
            path.touch()
            # The kernel's own timestamp lags the clock, so a signal could seem already handled.
            os.utime(path, (now, now))

    def get_signal_time(self, signal: Signal) -> float:
        """Return when `signal` was last sent, or 0."""
        try:
            return (self.directory / signal).stat().st_mtime
        except FileNotFoundError:
            return 0

    def _build_not_connected_error(self) -> InputError:
        return InputError(f"no project is connected as {self.name!r}. `arcloop status` lists them.")


class ProjectStore:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def get_project(self, name: str) -> Project:
        """Return the project `name`, connected or not.

        Raises:
            InputError: `name` is not a valid model name.
        """
        return Project(self.workspace, validate_model_name(name))

    def list_projects(self) -> list[Project]:
        """Return the connected projects by name, including those with a damaged connection."""
        paths = (self.workspace.root / _PROJECTS_DIRECTORY).glob(f"*/{Connection.FILE_NAME}")
        return [Project(self.workspace, path.parent.name) for path in sorted(paths)]

    def list_connections(self) -> list[Connection]:
        """Return the readable connections. The controller and the status report the others."""
        connections = []
        for project in self.list_projects():
            with suppress(InputError, StorageError):
                connections.append(project.load_connection())
        return connections


@lru_cache(maxsize=1024)
def _read_connection(workspace: Workspace, directory: Path, signature: object) -> Connection:
    """Cached by the file's `signature`, as each backend request reads every connection."""
    if needs_migration(directory):
        with workspace.get_lock("project-migration"):
            if needs_migration(directory):
                migrate_project(directory)
    return Connection.read_file(directory)
