"""Keeps the backend's suggestion inputs, and the report, in step with the annotations."""

import logging
from collections.abc import Callable

from pa_labelstudio.backend_client import SourceStatus, is_teacher_version
from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.suggestion_report import ReportBuilder
from pa_labelstudio.controller.task_scoring import TaskScorer
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.label_set import resolve_label_set
from pa_labelstudio.projects.state import SuggestionInputs, SuggestionReport
from pa_labelstudio.projects.store import Project
from pa_model.hashing import hash_value
from pa_platform.retraining.symmetry import add_symmetric_labels
from pa_platform.suggestions.known_annotations import select_known_annotations
from pa_platform.suggestions.record import Source, TaskRecord
from pa_platform.suggestions.selection import fit_selection

logger = logging.getLogger(__name__)

STATUS_SECONDS = 60
PENDING_STATUS_SECONDS = 2


class SuggestionSync:
    """`publish_inputs` must precede `score_tasks`, whose requests depend on those inputs.

    Args:
        project: Where the inputs, the records and the report are stored.
        context: The settings, the backend's client and the clock.
        on_teacher_recovery: Called when a teacher that had failed works again.
    """

    def __init__(
        self, project: Project, context: ControllerContext, on_teacher_recovery: Callable[[], None]
    ) -> None:
        self._project, self._context = project, context
        self._on_teacher_recovery = on_teacher_recovery
        self._scorer, self._report_builder = TaskScorer(project), ReportBuilder()
        self._inputs = project.recover_record(SuggestionInputs)
        self._report = project.recover_record(SuggestionReport)
        self._status = SourceStatus()
        self._snapshot: AnnotationSnapshot | None = None
        self._connection: Connection | None = None
        self._published_records: list[TaskRecord] | None = None
        self._status_version: str | None = None
        self._retested_version: str | None = None
        self._status_time = 0.0
        self._is_report_current = self._is_status_pending = False

    @property
    def revision(self) -> str:
        """Changes when the same version would suggest something else."""
        return self._inputs.revision

    @property
    def records(self) -> list[TaskRecord]:
        return self._scorer.records

    @property
    def is_busy(self) -> bool:
        return self._scorer.has_unrecorded_tasks

    def publish_inputs(self, connection: Connection, snapshot: AnnotationSnapshot) -> None:
        """Write the labels, the annotations and the selection, if they have changed.

        Raises:
            ArcloopError: A file cannot be written.
        """
        has_changed = snapshot is not self._snapshot or connection != self._connection
        if not has_changed and self.records is self._published_records:
            return
        labels = resolve_label_set(connection, snapshot.label_config, self._context.settings)
        if has_changed:
            configured = add_symmetric_labels(connection.config, labels).symmetric
            symmetric_labels = frozenset({*configured, *connection.get_symmetric_labels()})
            self._scorer.update_annotations(connection, snapshot, symmetric_labels)
            self._report_builder.update_annotations(connection, snapshot, symmetric_labels)
            self._snapshot, self._connection, self._status_time = snapshot, connection, 0
        selection = fit_selection(self.records, self._retested_version)
        annotations = select_known_annotations(snapshot.documents)
        hashes = [snapshot.hashes[str(annotation.id)] for annotation in annotations]
        revision = hash_value([labels.model_dump_json(), selection.model_dump_json(), hashes])
        if revision != self.revision:
            inputs = SuggestionInputs(
                revision=revision, labels=labels, selection=selection, annotations=annotations
            )
            self._project.save_record(inputs)
            self._inputs = inputs
        self._published_records, self._is_report_current = self.records, False

    def score_tasks(
        self, connection: Connection, snapshot: AnnotationSnapshot, version: str | None
    ) -> None:
        """Score one chunk of new annotations, and update the report.

        Raises:
            ArcloopError: A request failed, or a file cannot be written.
        """
        backend = self._context.create_backend_client(connection)
        has_teacher = not (self._status.teacher_error or self._is_status_pending)
        self._scorer.score_chunk(backend, snapshot.label_config, has_teacher)
        if version and version != self._retested_version and not self.is_busy:
            if not is_teacher_version(version):
                self._scorer.retest_records(backend, snapshot.label_config, version)
            self._retested_version, self._published_records = version, None
        self.publish_inputs(connection, snapshot)
        interval = PENDING_STATUS_SECONDS if self._is_status_pending else STATUS_SECONDS
        if version != self._status_version or self._context.clock() >= self._status_time + interval:
            self._set_status(backend.get_source_status(snapshot.label_config))
            self._status_version, self._status_time = version, self._context.clock()
        if not self._is_report_current:
            self._save_report()

    def _set_status(self, status: SourceStatus) -> None:
        self._is_status_pending = status.is_teacher_loading or (
            status.has_backlog and not status.teacher_error
        )
        labels = self._status.labels.get(Source.TEACHER)
        if status.is_teacher_loading and labels is not None:
            # It has loaded, and is only busy.
            status = status.model_copy(update={"labels": status.labels | {Source.TEACHER: labels}})
        if self._status.teacher_error and not status.teacher_error:
            self._on_teacher_recovery()
        if status.teacher_error and status.teacher_error != self._status.teacher_error:
            logger.warning(
                "%s: the teacher is unavailable: %s", self._project.name, status.teacher_error
            )
        self._is_report_current &= status == self._status
        self._status = status

    def _save_report(self) -> None:
        report = self._report_builder.build_report(
            self.records, self._inputs.selection, self._status
        )
        has_new_labels = not set(report.unsupported_labels) <= set(self._report.unsupported_labels)
        if has_new_labels and Source.TAGGER not in self._status.labels:
            logger.info(
                "%s: the teacher cannot help with these labels: %s",
                self._project.name,
                ", ".join(report.unsupported_labels),
            )
        self._project.save_record(report)
        self._report, self._is_report_current = report, True
