"""A saved model in memory, so that it reaches the driver even if the workspace's disk is full."""

import logging
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pa_model.atomic import write_atomically
from pa_model.errors import ArcloopError

logger = logging.getLogger(__name__)

_SHARED_MEMORY_DIRECTORY = Path("/dev/shm")
_RETRY_INTERVAL_SECONDS = 30


@dataclass(frozen=True)
class ModelFiles:
    contents: dict[Path, bytes]
    """The content of each file, by its relative path."""

    @classmethod
    def read(cls, directory: Path) -> ModelFiles:
        paths = filter(Path.is_file, directory.rglob("*"))
        return cls({path.relative_to(directory): path.read_bytes() for path in paths})

    def write(self, directory: Path) -> None:
        """Replace `directory` atomically. Raise StorageError if it cannot be written."""
        with write_atomically(directory) as temporary_directory:
            for relative_path, content in self.contents.items():
                path = temporary_directory / relative_path
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


def save_to_first_writable(save: Callable[[Path], None], *preferred: Path) -> Path:
    """Save a trained model in the first directory with space. If none has any, wait and retry.

    Args:
        save: Writes the model to a directory, or raises ArcloopError.
        preferred: New directories to try before the temporary directory and shared memory.

    Returns:
        The directory that holds the model.
    """
    while True:
        for directory in (*preferred, *_get_temporary_paths()):
            try:
                # The parent of a temporary path is shared with other users.
                directory.mkdir(mode=0o700, exist_ok=True)
                save(directory)
            except (ArcloopError, OSError) as error:
                last_error = error
                shutil.rmtree(directory, ignore_errors=True)
            else:
                return directory
        logger.warning(
            "The trained model is kept in memory until some disk space is free. %s", str(last_error)
        )
        time.sleep(_RETRY_INTERVAL_SECONDS)


def _get_temporary_paths() -> list[Path]:
    name = f"arcloop-model-{uuid.uuid4().hex}"
    return [Path(tempfile.gettempdir(), name), _SHARED_MEMORY_DIRECTORY / name]
