"""The directory that holds all of arcloop's state."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from pa_model.atomic import write_atomically
from pa_model.errors import StorageError


@dataclass(frozen=True)
class Workspace:
    root: Path

    def ensure_directory(self, *parts: str) -> Path:
        """Return a subdirectory, creating it and the workspace if they are missing.

        Raises:
            StorageError: The directory cannot be created.
        """
        path = self.root.joinpath(*parts)
        try:
            if not self.root.exists():
                self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
                # The default workspace is inside the user's project, and holds credentials.
                (self.root / ".gitignore").write_text("*\n")
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"{path} cannot be created: {error.strerror}. Set ARCLOOP_HOME to a writable "
                "directory with free space."
            ) from None
        return path

    def get_lock(self, name: str) -> FileLock:
        """Return an inter-process lock, which the system releases when its holder exits."""
        return FileLock(self.ensure_directory("locks") / f"{name}.lock")

    def get_log_path(self, name: str) -> Path:
        return self.ensure_directory("logs") / f"{name}.log"


def write_record(path: Path, record: BaseModel) -> None:
    """Replace a JSON file atomically. Only its owner can read a new file.

    Raises:
        StorageError: `path` cannot be written.
    """
    with write_atomically(path) as temporary_path:
        temporary_path.touch(mode=0o600)
        temporary_path.write_text(record.model_dump_json(indent=1), "utf-8")
