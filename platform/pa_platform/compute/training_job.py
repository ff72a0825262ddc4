"""One training job: trained on Ray Train, tracked and registered in MLflow."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import tenacity

from pa_model import __version__
from pa_model.atomic import write_atomically
from pa_model.document import Document
from pa_model.errors import ArcloopError, ServiceError
from pa_model.hashing import hash_value
from pa_model.models.manifest import read_manifest
from pa_model.training.progress import Progress
from pa_platform.compute.job_directory import BACKGROUND_PREFIX, JobDirectory, open_job_directory
from pa_platform.compute.model_files import save_to_first_writable
from pa_platform.compute.resources import place_workers
from pa_platform.compute.training_spec import TrainingJob
from pa_platform.registry.client import Registry
from pa_platform.registry.runs import RunLogger, RunStatus, start_run
from pa_platform.registry.version import Version, VersionTag

logger = logging.getLogger(__name__)

REGISTRATION_TIMEOUT_SECONDS = 300
REGISTRATION_RETRY_SECONDS = 5


def run_training_job(
    registry: Registry,
    name: str,
    job: TrainingJob,
    on_progress: Callable[[Progress], None],
    tags: Mapping[str, str] | None = None,
    on_model_saved: Callable[[Path], None] | None = None,
) -> Version:
    """Train on the connected Ray cluster, and register the model as the next version of `name`.

    An equal job that was interrupted resumes from its last checkpoint or its finished model.

    Args:
        registry: Where the run and the version are stored.
        name: The registered model.
        job: What to train.
        on_progress: Called in this thread. An exception from it cancels the training.
        tags: Tags for the run and the version.
        on_model_saved: Called with the model's directory before the registration.

    Raises:
        ArcloopError: The training failed, or the registration did. In the latter case the
            message names the directory that holds the model.
    """
    snapshots = {
        "data/train.jsonl": serialize_documents(job.documents),
        "data/dev.jsonl": serialize_documents(job.validation_documents or []),
    }
    if job.teacher_labeled:
        snapshots["data/model_labelled.jsonl"] = serialize_documents(job.teacher_labeled)
    digest = hashlib.sha256("\0".join(snapshots.values()).encode()).hexdigest()[:16]
    tags = {
        **(tags or {}),
        VersionTag.DATA_DIGEST: digest,
        VersionTag.DOCUMENT_COUNT: str(len(job.documents)),
    }
    with open_job_directory(registry.tracking, name, _get_job_id(job, digest)) as directory:
        run = start_run(registry.tracking, name, tags)
        status = RunStatus.KILLED
        try:
            with write_atomically(directory.run_id_path) as temporary_path:
                temporary_path.write_text(run.run_id)
            run.log_params({"workers": job.worker_count, VersionTag.DATA_DIGEST: digest})
            for artifact_path, text in snapshots.items():
                if text:
                    run.log_text(text, artifact_path)
            model_directory = _train_model(registry, job, directory, run, on_progress)
            if on_model_saved:
                on_model_saved(model_directory)
            run.log_params(read_manifest(model_directory).config.model_dump(mode="json"))
            version = _register_model(registry, name, run, model_directory, tags)
            status = RunStatus.FINISHED
        except Exception:
            status = RunStatus.FAILED
            raise
        finally:
            if run.end_run(status):
                directory.run_id_path.unlink(missing_ok=True)
        shutil.rmtree(model_directory, ignore_errors=True)
        directory.delete()
    return version


def serialize_documents(documents: list[Document]) -> str:
    return "".join(f"{document.to_json()}\n" for document in documents)


def _get_job_id(job: TrainingJob, data_digest: str) -> str:
    holds_out = job.validation_documents is None
    config = sorted(job.config.model_dump(mode="json").items())
    job_id = hash_value(
        [__version__, data_digest, holds_out, config, job.warm_start, job.worker_count]
    )
    return f"{BACKGROUND_PREFIX}{job_id}" if job.is_background else job_id


def _train_model(
    registry: Registry,
    job: TrainingJob,
    directory: JobDirectory,
    run: RunLogger,
    on_progress: Callable[[Progress], None],
) -> Path:
    """Return the directory of the job's trained model."""
    if directory.has_model:
        logger.info("An earlier run finished this training, so its model is registered now.")
        return directory.model_directory
    from pa_platform.compute.trainer import train_on_ray

    def record_progress(progress: Progress) -> None:
        if progress.metrics:
            run.log_metrics(progress.metrics, progress.epoch)
        on_progress(progress)

    placement = place_workers(job.worker_count, job.is_background)
    run.log_params({"resources": placement.resources})
    files = train_on_ray(job, placement, directory, registry.tracking.settings, record_progress)
    return save_to_first_writable(files.write, directory.model_directory)


def _register_model(
    registry: Registry, name: str, run: RunLogger, model_directory: Path, tags: Mapping[str, str]
) -> Version:
    def log_first_retry(state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 1:
            logger.warning(
                "MLflow is unavailable. The model is in %s; registration is retried for %d s.",
                model_directory,
                REGISTRATION_TIMEOUT_SECONDS,
            )

    retry = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(ServiceError),
        stop=tenacity.stop_after_delay(REGISTRATION_TIMEOUT_SECONDS),
        wait=tenacity.wait_fixed(REGISTRATION_RETRY_SECONDS),
        before_sleep=log_first_retry,
        reraise=True,
    )
    try:
        return retry(registry.register_version, name, run.run_id, model_directory, tags)
    except ArcloopError as error:
        raise type(error)(
            f"the model was trained but not registered: {error}\n"
            f"It is in {model_directory}, which commands accept as MODEL."
        ) from None
