"""The function that each Ray Train worker runs."""

import logging
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import ray
import ray.train
from ray.train.collective import broadcast_from_rank_zero
from ray.util.queue import Queue

from pa_model.config import resolve_config
from pa_model.errors import ArcloopError
from pa_model.training.progress import Progress
from pa_platform.compute.job_directory import JobDirectory
from pa_platform.compute.model_files import ModelFiles, save_to_first_writable
from pa_platform.compute.resources import configure_worker_process
from pa_platform.compute.training_spec import LogMessage, TrainingJob

logger = logging.getLogger(__name__)

_PROGRESS_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class WorkerArguments:
    job: ray.ObjectRef[TrainingJob]
    messages: Queue
    """To the driver: `Progress` and `LogMessage`, then `ModelFiles` or an `ArcloopError`."""
    directory: JobDirectory
    thread_count: int
    checkpoint_seconds: float


def run_worker(config: dict[str, WorkerArguments]) -> None:
    arguments = config["arguments"]
    # The driver ends a run by deleting the queue. Raising would make Ray restart the workers.
    with suppress(ray.exceptions.RayActorError):
        arguments.messages.qsize()
        try:
            _train_model(arguments, ray.get(arguments.job))
        except ArcloopError as error:
            arguments.messages.put(error)


def _train_model(arguments: WorkerArguments, job: TrainingJob) -> None:
    configure_worker_process(arguments.thread_count, is_background=job.is_background)
    from pa_model.training.run import train

    is_rank_zero = ray.train.get_context().get_world_rank() == 0
    checkpoint = arguments.directory.find_checkpoint()
    if job.worker_count > 1:
        _join_process_group(arguments.directory.path)
    reporter = _Reporter(arguments)
    if is_rank_zero:
        for package in ("pa_model", "pa_platform"):
            logging.getLogger(package).addHandler(reporter)
            logging.getLogger(package).setLevel(logging.INFO)
        if not job.is_background:
            _log_start(job, checkpoint)
    model = train(
        job.documents,
        job.validation_documents,
        job.config,
        teacher_labeled=job.teacher_labeled,
        warm_start=job.warm_start,
        on_progress=reporter.send_progress if is_rank_zero else None,
        checkpoint=reporter.save_checkpoint if is_rank_zero else None,
        resume_from=checkpoint,
    )
    if is_rank_zero:
        model_directory = save_to_first_writable(model.save)
        files = ModelFiles.read(model_directory)
        shutil.rmtree(model_directory)
        arguments.messages.put(files)


def _log_start(job: TrainingJob, checkpoint: Path | None) -> None:
    logger.info(
        "%s the %s preset on %d %s worker%s.",
        "Resuming an interrupted training of" if checkpoint else "Training",
        resolve_config(job.config, job.documents + job.teacher_labeled).preset,
        job.worker_count,
        "GPU" if ray.get_gpu_ids() else "CPU",
        "s" if job.worker_count > 1 else "",
    )


class _Reporter(logging.Handler):
    """Sends rank 0's progress and log records to the driver, and writes its checkpoints."""

    def __init__(self, arguments: WorkerArguments) -> None:
        super().__init__()
        self._arguments = arguments
        self._last_progress_time = self._last_checkpoint_time = time.monotonic()
        self._has_checkpoint_failed = False

    def emit(self, record: logging.LogRecord) -> None:
        self._arguments.messages.put(LogMessage(record.levelno, record.getMessage()))

    def send_progress(self, progress: Progress) -> None:
        elapsed_seconds = time.monotonic() - self._last_progress_time
        if progress.metrics or elapsed_seconds > _PROGRESS_INTERVAL_SECONDS:
            self._last_progress_time = time.monotonic()
            self._arguments.messages.put(progress)

    def save_checkpoint(self, write: Callable[[Path], None]) -> None:
        # Not through `ray.train.report`, which fails the whole run if the disk is full.
        if time.monotonic() - self._last_checkpoint_time < self._arguments.checkpoint_seconds:
            return
        try:
            self._arguments.directory.save_checkpoint(write)
        except Exception as error:  # safetensors raises its own class for I/O errors.
            if not self._has_checkpoint_failed:
                logger.warning("A checkpoint failed; the training continues. %s", error)
            self._has_checkpoint_failed = True
        self._last_checkpoint_time = time.monotonic()


def _join_process_group(shared_directory: Path) -> None:
    """Initialize `torch.distributed` through a file in `shared_directory`.

    Ray's TorchTrainer uses a TCP store, for which torch listens on every interface with no
    authentication, and resolves each worker's name through DNS.
    """
    import torch
    import torch.distributed as distributed

    context = ray.train.get_context()
    rank, world_size = context.get_world_rank(), context.get_world_size()
    path = shared_directory / broadcast_from_rank_zero(f"rendezvous-{uuid.uuid4().hex}")
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo",
        store=distributed.FileStore(str(path), world_size),  # type: ignore[attr-defined]
        rank=rank,
        world_size=world_size,
    )
