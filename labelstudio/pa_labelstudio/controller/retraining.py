"""Queues a project's retraining when its annotations call for one."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot, AnnotationSync
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.failures import report_failure
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.label_set import resolve_label_set
from pa_labelstudio.projects.migration import convert_annotation_hashes
from pa_labelstudio.projects.state import LoopState, LoopStatus, RetrainingHistory
from pa_labelstudio.projects.store import Project
from pa_model.document import Document
from pa_model.errors import ArcloopError, StorageError
from pa_model.training.distillation import select_unlabeled
from pa_model.training.progress import Progress
from pa_platform.retraining.policy import (
    count_changes,
    get_required_change_count,
    is_retraining_due,
)
from pa_platform.retraining.queue import Job
from pa_platform.retraining.result import describe_result
from pa_platform.retraining.symmetry import add_symmetric_labels

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 600
MAX_RETRY_SECONDS = 6 * 3600
MODEL_SWAP_SECONDS = 10
_LOGGED_PERCENT_STEP = 20
_PROBE_DOCUMENT = Document(text="Any unlabeled text.")


class RetrainingScheduler:
    """While a job is queued or running, only the job writes `history`."""

    def __init__(
        self, project: Project, context: ControllerContext, annotations: AnnotationSync
    ) -> None:
        self._project, self._context, self._annotations = project, context, annotations
        self.history = self._saved_history = project.recover_record(RetrainingHistory)
        self.error: str | None = None
        self._job: Job | None = None
        self._attempted_request_time = self.history.handled_request_time
        self._retry_time = self._retry_seconds = self._finish_time = 0.0
        self._document_count = self._percent = self._change_count = 0
        self._counted_hashes: tuple[object, object] = (None, None)

    @property
    def is_idle(self) -> bool:
        """Whether no job is pending, and the backend has had time to load the last result."""
        return self._job is None and self._context.clock() >= self._finish_time + MODEL_SWAP_SECONDS

    def schedule_retraining(self, snapshot: AnnotationSnapshot) -> None:
        """Collect a finished job, and queue the next if it is due.

        Raises:
            StorageError: The history cannot be written. It is kept, and written by a later call.
        """
        if self._job and not self._job.is_done:
            return
        if self._job:
            self._collect_job(self._job)
        if self.history.has_format_1_hashes:
            hashes = convert_annotation_hashes(self.history.annotation_hashes, snapshot.documents)
            update = {"annotation_hashes": hashes, "has_format_1_hashes": False}
            self.history = self.history.model_copy(update=update)
        self._save_history()
        if snapshot.unknown_labels:
            return
        is_requested = snapshot.request_time > self._attempted_request_time
        self._attempted_request_time = max(snapshot.request_time, self._attempted_request_time)
        if snapshot.has_entities and (is_requested or self._is_due(snapshot)):
            self._document_count, self._percent = len(snapshot.documents), 0
            self._job = self._context.queue.submit_job(self._run_retraining)
        elif is_requested:
            logger.info("%s: no submitted annotation has a span to train on", self._project.name)

    def cancel_job(self) -> None:
        if self._job:
            self._job.cancel()

    def get_status(self, snapshot: AnnotationSnapshot) -> LoopStatus:
        trained_hashes, change_count = self.history.annotation_hashes, self._count_changes(snapshot)
        if self._job and not self._job.is_done:
            state = LoopState.TRAINING if self._job.has_started else LoopState.QUEUED
        elif snapshot.unknown_labels:
            state = LoopState.HELD_BY_UNKNOWN_LABELS
        elif self.error and change_count:
            state = LoopState.WAITING_TO_RETRY
        elif not trained_hashes:
            state = LoopState.WAITING_FOR_ANNOTATIONS
        else:
            state = LoopState.WAITING_FOR_CHANGES if change_count else LoopState.UP_TO_DATE
        return LoopStatus(
            state=state,
            change_count=change_count,
            required_change_count=get_required_change_count(
                len(trained_hashes), snapshot.documents
            ),
            idle_seconds=self._context.settings.idle_seconds,
            training_document_count=self._document_count,
            training_percent=self._percent,
        )

    def _is_due(self, snapshot: AnnotationSnapshot) -> bool:
        now = self._context.clock()
        is_idle = (
            now - snapshot.change_time > self._context.settings.idle_seconds
            and not self._annotations.has_unread_changes
        )
        trained_count = len(self.history.annotation_hashes)
        return now >= self._retry_time and is_retraining_due(
            trained_count, self._count_changes(snapshot), snapshot.documents, is_idle=is_idle
        )

    def _count_changes(self, snapshot: AnnotationSnapshot) -> int:
        """The count is cached, as every step needs it and a project may have 100,000 hashes."""
        before, now = self.history.annotation_hashes, snapshot.hashes
        if self._counted_hashes[0] is not before or self._counted_hashes[1] is not now:
            self._counted_hashes, self._change_count = (before, now), count_changes(before, now)
        return self._change_count

    def _collect_job(self, job: Job) -> None:
        self._job, self._finish_time = None, self._context.clock()
        if job.error is None:
            self.error, self._retry_time, self._retry_seconds = None, 0, 0
            return
        self.error = report_failure(self._project.name, "training", job.error)
        self._retry_seconds = min(2 * self._retry_seconds or FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS)
        self._retry_time = self._context.clock() + self._retry_seconds

    def _save_history(self) -> None:
        if self.history is not self._saved_history:
            self._project.save_record(self.history)
            self._saved_history = self.history

    def _run_retraining(self, job: Job) -> None:
        # The annotations may have changed while the job was queued.
        name, snapshot = self._project.name, self._annotations.snapshot
        if snapshot is None or snapshot.unknown_labels or not snapshot.has_entities:
            return
        self._document_count = len(snapshot.documents)
        activity = f"training on {self._document_count:,} annotations"
        logger.info("%s: %s", name, activity)

        def report_progress(progress: Progress) -> None:
            job.raise_if_cancelled()
            percent = 100 * progress.step // progress.steps
            if self._percent < percent - percent % _LOGGED_PERCENT_STEP < 100:
                logger.info("%s: %s: %d%%", name, activity, percent)
            self._percent = percent

        connection = self._project.load_connection()
        labels = resolve_label_set(connection, snapshot.label_config, self._context.settings)
        result = self._context.jobs.run_retraining(
            connection.model_copy(
                update={"config": add_symmetric_labels(connection.config, labels)}
            ),
            snapshot.config,
            snapshot.documents,
            report_progress,
            partial(self._label_with_teacher, connection, snapshot.label_config),
        )
        self._attempted_request_time = max(snapshot.request_time, self._attempted_request_time)
        self.history = RetrainingHistory(
            annotation_hashes=snapshot.hashes,
            handled_request_time=self._attempted_request_time,
            results=[*self.history.results, result],
        )
        # The training has succeeded even if this fails. `schedule_retraining` tries again.
        with suppress(StorageError):
            self._save_history()
        logger.info("%s/%d %s", name, result.version, describe_result(result))

    def _label_with_teacher(
        self, connection: Connection, label_config: str, training: Sequence[Document]
    ) -> list[Document]:
        """Return the teacher's labels for the next tasks. Without any, the training continues."""
        if not select_unlabeled(training, [_PROBE_DOCUMENT]):  # The teacher's share has faded.
            return []
        try:
            pool_size = self._context.settings.pool_size
            pool = self._annotations.read_unlabeled_documents(connection, pool_size)
            unlabeled = select_unlabeled(training, pool)
            backend = self._context.create_backend_client(connection)
            labeled = backend.label_texts(unlabeled, training, label_config) if unlabeled else []
        except ArcloopError as error:
            report_failure(connection.name, "reading the teacher's labels", error)
            return []
        if labeled:
            logger.info("%s: the teacher labeled %d more texts", connection.name, len(labeled))
        return labeled
