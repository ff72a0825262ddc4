"""Schedules the comparison of the served version with the project's existing predictions."""

from collections.abc import Sequence

from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.review_job import ReviewRequest, compare_suggestions
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import ModelReview
from pa_labelstudio.projects.store import Project
from pa_platform.retraining.queue import Job
from pa_platform.suggestions.record import TaskRecord

COMPARISON_INTERVAL_TASKS = 5
"""While existing predictions are shown, the comparison repeats after this many annotations."""
MAX_COMPARED_RECORDS = 100


class ReviewScheduler:
    def __init__(self, project: Project, context: ControllerContext) -> None:
        self._project, self._context = project, context
        self.review = project.recover_record(ModelReview)
        self._job: Job | None = None
        self._teacher_inputs: object = None

    def schedule_review(
        self,
        connection: Connection,
        snapshot: AnnotationSnapshot,
        version: str,
        existing_version: str | None,
        records: Sequence[TaskRecord] = (),
    ) -> None:
        """Compare `version` with `existing_version`, unless the last comparison is current.

        Args:
            connection: The project's connection.
            snapshot: The annotations to compare on.
            version: The served version. Number 0 is the teacher.
            existing_version: The predictions that annotators see instead, if any.
            records: The suggestions that preceded each annotation, which score the teacher.

        Raises:
            Exception: What the last review raised.
        """
        if self._job and not self._job.is_done:
            return
        job, self._job = self._job, None
        if job and job.error:
            raise job.error
        if existing_version is None or not snapshot.documents or snapshot.unknown_labels:
            return
        is_teacher = version == f"{connection.name}/0"
        annotated_count, last = len(snapshot.documents), self.review
        is_current = (
            last.comparison is not None
            and (last.version, last.comparison.other_version) == (version, existing_version)
            and annotated_count < last.annotated_count + COMPARISON_INTERVAL_TASKS
        )
        if is_current and not is_teacher:
            return
        renamed_labels = connection.get_renamed_labels(version, snapshot.config)
        request = ReviewRequest(
            version=version,
            config=snapshot.config.add_former_names(renamed_labels),
            symmetric_labels=connection.get_symmetric_labels(),
            documents=snapshot.documents,
            other_version=existing_version,
            other_predictions=snapshot.other_predictions.get(existing_version, {}),
        )
        if is_teacher:
            self._review_teacher(request, records[-MAX_COMPARED_RECORDS:], snapshot.revision)
            return

        def run_review(job: Job) -> None:
            update = {"annotated_count": annotated_count}
            self.review = self._context.jobs.run_review(request).model_copy(update=update)
            job.raise_if_cancelled()
            self._project.save_record(self.review)

        self._job = self._context.queue.submit_job(run_review)

    def cancel_job(self) -> None:
        if self._job:
            self._job.cancel()

    def _review_teacher(
        self, request: ReviewRequest, records: Sequence[TaskRecord], revision: int
    ) -> None:
        """The teacher has no registered version to run, so its recorded suggestions are used."""
        inputs = (revision, request.other_version, records)
        if inputs != self._teacher_inputs:
            annotations = [record.annotation for record in records]
            suggestions = [record.predictions.suggestion for record in records]
            self.review = compare_suggestions(request, annotations, suggestions)
            self._project.save_record(self.review)
            self._teacher_inputs = inputs
