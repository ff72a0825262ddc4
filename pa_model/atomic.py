"""Writes a file or directory completely or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pa_model.errors import StorageError

_TEMPORARY_PREFIX = ".arcloop-"
# The root of an ext4 volume has this directory, which only the superuser can move.
_FILE_SYSTEM_DIRECTORY = "lost+found"


def check_writable(path: Path) -> None:
    """Check, before slow work, that `write_atomically(path)` can succeed. Leaves nothing behind.

    Raises:
        StorageError: `path` cannot be written.
    """
    with translate_os_errors(path):
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not is_stream(path):
            staging_directory = _get_staging_directory(path.resolve())
            existing = next(
                p for p in (staging_directory, *staging_directory.parents) if p.exists()
            )
            with tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX, dir=existing) as directory:
                Path(directory, path.resolve().name).write_bytes(b"\0")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file or directory replaces `path` when the block succeeds.

    An existing directory loses all of its entries, so the caller must check what it holds. The
    directory itself stays, because a mount point or a working directory cannot be renamed.

    Raises:
        StorageError: `path` cannot be written.
    """
    with translate_os_errors(path):
        if is_stream(path):
            yield path
            return
        target = path.resolve()
        staging_directory = _get_staging_directory(target)
        staging_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX, dir=staging_directory) as name:
            temporary_path = Path(name, target.name)
            yield temporary_path
            _flush_to_disk(temporary_path)
            if target.is_dir():
                _replace_entries(target, temporary_path)
                return
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)


@contextmanager
def translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"{path} cannot be written: {error.strerror or error}. Choose another path."
        ) from None


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe or a device, which has no content to replace."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _get_staging_directory(target: Path) -> Path:
    """Return a directory on the file system of `target`, as a rename requires."""
    return target if target.is_dir() else target.parent


def _flush_to_disk(path: Path) -> None:
    for file_path in filter(Path.is_file, [path, *path.rglob("*")]):
        with file_path.open("rb") as file:
            os.fsync(file.fileno())


def _replace_entries(target: Path, source: Path) -> None:
    """Replace the entries of `target` by those of `source`. A failure restores the old entries."""
    backup = Path(tempfile.mkdtemp(dir=source.parent))
    kept_names = (source.parent.name, _FILE_SYSTEM_DIRECTORY)
    moves = [(old, backup / old.name) for old in target.iterdir() if old.name not in kept_names]
    moves += [(new, target / new.name) for new in source.iterdir()]
    with ExitStack() as rollback:
        for origin, destination in moves:
            origin.rename(destination)
            rollback.callback(destination.rename, origin)
        rollback.pop_all()
