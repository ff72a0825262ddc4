"""The files from which an interrupted training job resumes."""

import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from pa_model.atomic import write_atomically
from pa_model.models.manifest import MANIFEST_FILE
from pa_platform.registry.runs import RunLogger, RunStatus
from pa_platform.registry.tracking import Tracking

CHECKPOINT_RETENTION_SECONDS = 7 * 24 * 3600
BACKGROUND_PREFIX = "loop-"


@dataclass(frozen=True)
class JobDirectory:
    """It exists from the start of a job until the job's model is registered."""

    path: Path

    @property
    def model_directory(self) -> Path:
        return self.path / "model"

    @property
    def run_id_path(self) -> Path:
        """A file with the id of the MLflow run, for as long as that run is open."""
        return self.path / "run_id"

    @property
    def has_model(self) -> bool:
        return (self.model_directory / MANIFEST_FILE).exists()

    def get_lock(self) -> FileLock:
        return FileLock(self.path / "lock", blocking=False)

    def find_checkpoint(self) -> Path | None:
        return max(self.path.glob("checkpoint-*"), default=None)

    def save_checkpoint(self, write: Callable[[Path], None]) -> None:
        """Have `write` fill a new checkpoint directory, then delete the older ones."""
        older = sorted(self.path.glob("checkpoint-*"))
        number = int(older[-1].name.removeprefix("checkpoint-")) + 1 if older else 0
        with write_atomically(self.path / f"checkpoint-{number:09}") as temporary_directory:
            write(temporary_directory)
        for directory in older:
            shutil.rmtree(directory)

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


@contextmanager
def open_job_directory(tracking: Tracking, name: str, job_id: str) -> Iterator[JobDirectory]:
    """Lock the directory of a job, after cleaning up the abandoned jobs of the model `name`.

    Args:
        tracking: The MLflow connection and the workspace.
        name: The registered model.
        job_id: Equal for equal jobs. A job of the loop has BACKGROUND_PREFIX.
    """
    workspace = tracking.workspace
    with workspace.get_lock("jobs"):
        for path in workspace.ensure_directory("ray", "jobs", name).iterdir():
            with suppress(Timeout), (other := JobDirectory(path)).get_lock():
                _close_abandoned_run(tracking, other)
                if path.name != job_id and _is_obsolete(other):
                    other.delete()
        directory = JobDirectory(workspace.ensure_directory("ray", "jobs", name, job_id))
        lock = directory.get_lock()
        try:
            lock.acquire()
        except Timeout:  # An equal job is running.
            unique_id = f"{job_id}-{uuid.uuid4().hex}"
            directory = JobDirectory(workspace.ensure_directory("ray", "jobs", name, unique_id))
            (lock := directory.get_lock()).acquire()
    try:
        yield directory
    finally:
        lock.release()


def _close_abandoned_run(tracking: Tracking, directory: JobDirectory) -> None:
    if directory.run_id_path.exists():
        RunLogger(tracking, directory.run_id_path.read_text()).end_run(RunStatus.KILLED)
        directory.run_id_path.unlink()


def _is_obsolete(directory: JobDirectory) -> bool:
    """Return whether a stopped job can be deleted. A model that a user trained never can."""
    if directory.path.name.startswith(BACKGROUND_PREFIX):
        return True
    checkpoint = directory.find_checkpoint()
    return not directory.has_model and (
        checkpoint is None
        or time.time() - checkpoint.stat().st_mtime > CHECKPOINT_RETENTION_SECONDS
    )
