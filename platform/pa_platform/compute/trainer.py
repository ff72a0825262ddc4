"""The driver's side of a Ray Train run."""

import logging
import os
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path

import ray
import ray.train
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2.api.callback import RayTrainCallback
from ray.train.v2.api.config import FailureConfig, RunConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.queue import Empty, Queue

from pa_model.errors import ArcloopError, ServiceError
from pa_model.training.progress import Progress
from pa_platform.compute.job_directory import JobDirectory
from pa_platform.compute.model_files import ModelFiles
from pa_platform.compute.resources import Placement
from pa_platform.compute.training_spec import LogMessage, TrainingJob
from pa_platform.compute.training_worker import WorkerArguments, run_worker
from pa_platform.environment import get_job_runtime_environment
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)

MAX_WORKER_RESTARTS = 3
MAX_STARTUP_RETRIES = 4
"""Ray's default is to retry forever if the workers cannot be placed."""
SHUTDOWN_TIMEOUT_SECONDS = 20


class _Trainer(DataParallelTrainer):
    """Starts no dataset manager. Each auxiliary actor is a process that imports Ray Data."""

    omitted_callbacks: tuple[type, ...] = (DatasetsCallback,)

    def _create_default_callbacks(self) -> list[RayTrainCallback]:
        callbacks = super()._create_default_callbacks()
        return [c for c in callbacks if not isinstance(c, self.omitted_callbacks)]


class _EmbeddedTrainer(_Trainer):
    """Starts no placement group cleaner either, which cannot work without Ray's dashboard."""

    omitted_callbacks = (DatasetsCallback, PlacementGroupCleanerCallback)


def train_on_ray(
    job: TrainingJob,
    placement: Placement,
    directory: JobDirectory,
    settings: Settings,
    on_progress: Callable[[Progress], None],
) -> ModelFiles:
    """Run `job` on Ray Train, from the latest checkpoint in `directory` if there is one.

    Raises:
        ArcloopError: The job's data or settings are invalid.
        ServiceError: The workers could not be started, or kept failing.
    """
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    # On another node, the queue would fetch a Ray job's working directory before any worker does.
    this_node = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    messages = Queue(actor_options={"num_cpus": 0, "label_selector": this_node})
    arguments = WorkerArguments(
        ray.put(job), messages, directory, placement.thread_count, settings.checkpoint_seconds
    )
    trainer_class = _Trainer if settings.ray_address else _EmbeddedTrainer
    trainer = trainer_class(
        run_worker,
        train_loop_config={"arguments": arguments},
        scaling_config=ray.train.ScalingConfig(
            num_workers=job.worker_count,
            use_gpu="GPU" in placement.resources,
            resources_per_worker=placement.resources,
        ),
        run_config=RunConfig(  # type: ignore[arg-type]  # Annotated with the V1 class.
            name=f"ray-train-{uuid.uuid4().hex}",
            worker_runtime_env=get_job_runtime_environment(),
            storage_path=str(directory.path),
            failure_config=FailureConfig(
                max_failures=MAX_WORKER_RESTARTS, controller_failure_limit=MAX_STARTUP_RETRIES
            ),
        ),
    )
    working_directory = Path.cwd()
    outcome = _start_fit(trainer)
    try:
        return _receive_model(messages, outcome, on_progress)
    except ArcloopError as error:
        # The job itself is invalid, or its checkpoint is, so no later run should resume it.
        if not isinstance(error, ServiceError):
            directory.delete()
        raise
    finally:
        # Workers stop when their queue is gone, which is how a run is canceled.
        messages.shutdown(force=True)
        wait([outcome], SHUTDOWN_TIMEOUT_SECONDS)
        # A second node on this machine unpacks a Ray job's working directory again.
        os.chdir(working_directory)


def _start_fit(trainer: DataParallelTrainer) -> Future[ray.train.Result]:
    """Fit in a daemon thread, so that this one reports progress and receives Ctrl-C."""
    outcome: Future[ray.train.Result] = Future()

    def fit() -> None:
        try:
            outcome.set_result(trainer.fit())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=fit, daemon=True).start()
    return outcome


def _receive_model(
    messages: Queue, outcome: Future[ray.train.Result], on_progress: Callable[[Progress], None]
) -> ModelFiles:
    while not (outcome.done() and messages.empty()):
        try:
            message = messages.get(timeout=0.5)
        except Empty:
            continue
        match message:
            case ModelFiles():
                return message
            case ArcloopError():
                raise message
            case LogMessage(level, text):
                logger.log(level, "%s", text)
            case Progress():
                on_progress(message)
    raise ServiceError(f"training failed on Ray: {outcome.exception()}")
