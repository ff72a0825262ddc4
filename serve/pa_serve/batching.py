"""Runs inference off the event loop, combining small requests and interleaving large ones."""

import asyncio
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from pa_model.document import Document
from pa_model.models.teachers.teacher import Teacher
from pa_platform.grouping import group_by_cost
from pa_serve.model_cache import LoadedModel

MAX_BATCH_COST = 12_000


def estimate_cost(document: Document) -> int:
    """Return the characters plus the pairs of given entities, which cost about the same each."""
    return len(document.text) + len(document.entities) ** 2


@dataclass(eq=False)
class _InferenceRequest:
    loaded_model: LoadedModel
    documents: list[Document]
    cost: int
    result: Future[list[Document]] = field(default_factory=Future)


class _Batcher:
    """Combines queued requests for one model into a batch. Dispatches when its thread is idle."""

    def __init__(self) -> None:
        self._queue: deque[_InferenceRequest] = deque()
        self._lock = threading.Lock()
        self._executor = ThreadPoolExecutor(1, "inference")

    def submit_request(self, request: _InferenceRequest) -> None:
        with self._lock:
            self._queue.append(request)
        self._executor.submit(lambda: _run_batch(self._dequeue_batch()))

    def _dequeue_batch(self) -> list[_InferenceRequest]:
        batch: list[_InferenceRequest] = []
        cost = 0
        with self._lock:
            while self._queue:
                request = self._queue[0]
                cost += request.cost
                if batch and (
                    request.loaded_model is not batch[0].loaded_model or cost > MAX_BATCH_COST
                ):
                    break
                batch.append(self._queue.popleft())
        # A request is canceled when its client disconnects.
        return [request for request in batch if request.result.set_running_or_notify_cancel()]


def _run_batch(batch: list[_InferenceRequest]) -> None:
    if not batch:
        return
    documents = [document for request in batch for document in request.documents]
    try:
        predictions = iter(batch[0].loaded_model.model.extract(documents, keep_entities=True))
    except Exception as error:
        if len(batch) == 1:
            batch[0].result.set_exception(error)
        else:
            # Run each separately, so that only the faulty request fails.
            for request in batch:
                _run_batch([request])
        return
    for request in batch:
        request.result.set_result([next(predictions) for _ in request.documents])


# A document cannot be divided among batches, so those over MAX_BATCH_COST have their own thread.
_batcher, _oversized_batcher = _Batcher(), _Batcher()
# A teacher can take a hundred times as long as a tagger.
_teacher_batcher = _Batcher()


async def extract_documents(
    loaded_model: LoadedModel, documents: Sequence[Document]
) -> list[Document]:
    """Return the prediction of each document. One with entities gets relations over those."""
    predictions: dict[int, Document] = {}
    for indices, result in _submit_groups(loaded_model, documents):
        predictions.update(zip(indices, await asyncio.wrap_future(result), strict=True))
    return [predictions[index] for index in range(len(documents))]


def extract_documents_blocking(
    loaded_model: LoadedModel, documents: Sequence[Document]
) -> list[Document]:
    """Like `extract_documents`, for a caller that is not on the event loop."""
    predictions: dict[int, Document] = {}
    for indices, result in _submit_groups(loaded_model, documents):
        predictions.update(zip(indices, result.result(), strict=True))
    return [predictions[index] for index in range(len(documents))]


def _submit_groups(
    loaded_model: LoadedModel, documents: Sequence[Document]
) -> Iterator[tuple[list[int], Future[list[Document]]]]:
    """Submit one group at each iteration, so that other requests run between the groups."""
    # Texts of similar length share a batch, which minimizes padding.
    order = sorted(range(len(documents)), key=lambda index: len(documents[index].text))
    for indices in group_by_cost(order, lambda i: estimate_cost(documents[i]), MAX_BATCH_COST):
        group = [documents[index] for index in indices]
        request = _InferenceRequest(loaded_model, group, sum(map(estimate_cost, group)))
        batcher = _oversized_batcher if request.cost > MAX_BATCH_COST else _batcher
        (_teacher_batcher if isinstance(loaded_model.model, Teacher) else batcher).submit_request(
            request
        )
        yield indices, request.result
