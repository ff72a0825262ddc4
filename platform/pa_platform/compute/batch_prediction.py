"""Predicts a stream of documents in batches, in this process or on Ray workers."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

from pa_model import __version__
from pa_model.atomic import is_stream
from pa_model.document import Document
from pa_model.errors import ArcloopError, ServiceError
from pa_model.formats.files import STANDARD_STREAM
from pa_model.hashing import hash_value
from pa_model.models.loading import load_model, read_model_definition
from pa_model.models.manifest import TeacherManifest
from pa_platform.compute.cluster import connect_to_ray
from pa_platform.compute.prediction_checkpoint import open_checkpoint
from pa_platform.compute.resources import configure_worker_process, place_workers
from pa_platform.grouping import group_by_cost
from pa_platform.settings import load_settings

logger = logging.getLogger(__name__)

MAX_LOCAL_BATCH_DOCUMENTS = 2048
MAX_WORKER_BATCH_DOCUMENTS = 256
MAX_TEACHER_BATCH_DOCUMENTS = 32
"""A teacher is slow, and an interruption loses the batch in progress."""
CHARACTERS_PER_DOCUMENT = 500
"""A longer text counts as proportionally more documents toward a batch's limit."""
PENDING_BATCHES_PER_WORKER = 3
MAX_WORKER_RESTARTS = 3
PROGRESS_INTERVAL_SECONDS = 10


@contextmanager
def predict_resumably(
    model_directory: Path,
    documents: Iterable[Document],
    keep_entities: bool,
    worker_count: int | None,
    output: Path | None,
) -> Iterator[Iterable[Document]]:
    """Yield the predictions of `predict_documents`, for the caller to write to `output`.

    They are checkpointed beside `output` until the block succeeds, and a later call reuses them.
    Standard output and pipes have no checkpoint, and get each batch at once. Nor has an existing
    directory, whose parent may be read-only.

    Raises:
        ArcloopError: As `predict_documents` and `open_checkpoint` do.
    """
    if output is None or output == STANDARD_STREAM or is_stream(output) or output.is_dir():
        with predict_documents(model_directory, documents, keep_entities, worker_count) as stream:
            yield stream
        return
    definition = read_model_definition(model_directory).model_dump_json()
    settings_hash = hash_value([__version__, str(model_directory), definition, keep_entities])
    with open_checkpoint(output, settings_hash) as checkpoint:
        remaining = checkpoint.skip_predicted(documents)
        with predict_documents(model_directory, remaining, keep_entities, worker_count) as stream:
            checkpoint.store_predictions(stream)
        yield checkpoint.read_predictions()


@contextmanager
def predict_documents(
    model_directory: Path,
    documents: Iterable[Document],
    keep_entities: bool,
    worker_count: int | None,
) -> Iterator[Iterator[Document]]:
    """Yield an iterator of predictions, in order. It holds only a few batches in memory.

    Args:
        model_directory: A saved model or a label file. On a cluster, it must be on shared storage.
        documents: The input, which this process reads.
        keep_entities: Whether to predict relations over the entities that documents have.
        worker_count: The number of Ray actors, or None to predict in this process.

    Raises:
        ModelError: The model cannot be loaded.
        ServiceError: The workers do not fit on the cluster, or kept failing.
    """
    max_count = MAX_WORKER_BATCH_DOCUMENTS if worker_count else MAX_LOCAL_BATCH_DOCUMENTS
    if isinstance(read_model_definition(model_directory), TeacherManifest):
        max_count = MAX_TEACHER_BATCH_DOCUMENTS
    batches = group_by_cost(documents, _get_document_weight, max_count)
    if worker_count is None:
        predictor = _Predictor(model_directory, keep_entities)
        yield _log_progress(_unwrap_outcome(predictor.predict(batch)) for batch in batches)
        return
    # Reading the first batch reports a missing input before Ray is started.
    first_batch = list(islice(batches, 1))
    with connect_to_ray(load_settings()):
        batches = chain(first_batch, batches)
        yield _log_progress(
            _predict_on_workers(model_directory, batches, keep_entities, worker_count)
        )


def _log_progress(batches: Iterable[list[Document]]) -> Iterator[Document]:
    """Yield the documents of `batches`, and log their count at intervals."""
    start_time = notice_time = time.monotonic()
    count = 0
    for batch in batches:
        count += len(batch)
        if (now := time.monotonic()) - notice_time >= PROGRESS_INTERVAL_SECONDS:
            logger.info("Records predicted: %s, in %.0f s", f"{count:,}", now - start_time)
            notice_time = now
        yield from batch


def _predict_on_workers(
    model_directory: Path, batches: Iterable[list[Document]], keep_entities: bool, worker_count: int
) -> Iterator[list[Document]]:
    import ray

    placement = place_workers(worker_count)
    actor_class = ray.remote(
        num_cpus=placement.resources["CPU"],
        num_gpus=placement.resources.get("GPU", 0),
        max_restarts=MAX_WORKER_RESTARTS,
        max_task_retries=MAX_WORKER_RESTARTS,
    )(_Predictor)
    actors: Iterator[Any] = cycle(
        [
            actor_class.remote(model_directory, keep_entities, placement.thread_count)
            for _ in range(worker_count)
        ]
    )
    pending: deque[ray.ObjectRef[list[Document] | ArcloopError]] = deque()
    try:
        for batch in batches:
            pending.append(next(actors).predict.remote(batch))
            if len(pending) >= PENDING_BATCHES_PER_WORKER * worker_count:
                yield _unwrap_outcome(ray.get(pending.popleft()))
        while pending:
            yield _unwrap_outcome(ray.get(pending.popleft()))
    except ray.exceptions.RayError as error:
        raise ServiceError(f"prediction failed on Ray: {error}") from None


class _Predictor:
    def __init__(
        self, model_directory: Path, keep_entities: bool, thread_count: int | None = None
    ) -> None:
        if thread_count:
            configure_worker_process(thread_count)
        self._load_model = cache(partial(load_model, model_directory))
        self._keep_entities = keep_entities

    def predict(self, batch: list[Document]) -> list[Document] | ArcloopError:
        try:
            return self._load_model().extract(batch, keep_entities=self._keep_entities)
        except ArcloopError as error:
            return error  # If it were raised, Ray would put a traceback into its message.


def _unwrap_outcome(outcome: list[Document] | ArcloopError) -> list[Document]:
    if isinstance(outcome, ArcloopError):
        raise outcome
    return outcome


def _get_document_weight(document: Document) -> float:
    return max(1, len(document.text) / CHARACTERS_PER_DOCUMENT)
