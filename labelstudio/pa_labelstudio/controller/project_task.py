"""The loop of one project: annotation sync, suggestions, retraining, review and prediction sync."""

import logging
from collections.abc import Callable
from contextlib import suppress

from filelock import Timeout

from pa_labelstudio.backend_client import UNTRAINED
from pa_labelstudio.controller.annotation_sync import AnnotationSync
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.error_review import ErrorReviewer
from pa_labelstudio.controller.failures import FailureGuard
from pa_labelstudio.controller.model_review import ReviewScheduler
from pa_labelstudio.controller.prediction_sync import PredictionSync
from pa_labelstudio.controller.retraining import FIRST_RETRY_SECONDS, RetrainingScheduler
from pa_labelstudio.controller.suggestion_sync import SuggestionSync
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import LoopState, LoopStatus, SelectionState
from pa_labelstudio.projects.store import Project
from pa_labelstudio.status.messages import describe_loop_status

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10


class ProjectTask:
    """No step raises. Label Studio holds the truth, so any step can be interrupted and repeated."""

    def __init__(self, project: Project, context: ControllerContext) -> None:
        self._project, self._context = project, context
        self._guard = FailureGuard("the loop", RETRY_SECONDS, context.clock)
        self._loop: _ConnectionLoop | None = None
        self.is_stopped = False

    @property
    def is_busy(self) -> bool:
        """Whether the next step should follow at once."""
        return self._loop is not None and self._loop.is_busy and not self._guard.error

    def run_step(self) -> None:
        self._guard.run_activity(self._project.name, self._run_step, self._is_cancelled)

    def stop(self) -> None:
        """Cancel the project's jobs, and silence the errors of a step in progress."""
        self.is_stopped = True
        if self._loop:
            self._loop.cancel_jobs()

    def _is_cancelled(self) -> bool:
        return self.is_stopped or not self._project.is_connected

    def _run_step(self) -> None:
        connection = self._project.load_connection()
        if self._loop and self._loop.secret != connection.secret:  # The name was connected anew.
            self._loop.cancel_jobs()
            self._loop = None
        if connection.is_confirmed:
            self._loop = self._loop or _ConnectionLoop(
                self._project, self._context, connection.secret, self._is_cancelled
            )
            self._loop.run_step(connection)


class _ConnectionLoop:
    def __init__(
        self,
        project: Project,
        context: ControllerContext,
        secret: str,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._project, self.secret, self._is_cancelled = project, secret, is_cancelled
        self._annotations = AnnotationSync(project, context)
        self._retraining = RetrainingScheduler(project, context, self._annotations)
        self._review = ReviewScheduler(project, context)
        self._errors = ErrorReviewer(project, context)
        self._predictions = PredictionSync(project, context)
        self._suggestions = SuggestionSync(project, context, self._predictions.restart_pool)
        self._annotation_guard = FailureGuard("reading annotations", RETRY_SECONDS, context.clock)
        self._input_guard = FailureGuard("updating the dictionary", RETRY_SECONDS, context.clock)
        self._scoring_guard = FailureGuard("scoring the suggestions", RETRY_SECONDS, context.clock)
        self._retraining_guard = FailureGuard("scheduling training", RETRY_SECONDS, context.clock)
        self._review_guard = FailureGuard("the review", FIRST_RETRY_SECONDS, context.clock)
        self._prediction_guard = FailureGuard("storing predictions", RETRY_SECONDS, context.clock)
        self._error_guard = FailureGuard("finding annotation errors", RETRY_SECONDS, context.clock)
        self._fold_guard = FailureGuard("cross-fitting", FIRST_RETRY_SECONDS, context.clock)
        self._status: LoopStatus | None = None

    @property
    def is_busy(self) -> bool:
        is_scoring = self._suggestions.is_busy and not (
            self._scoring_guard.error or self._input_guard.error
        )
        return is_scoring or (self._predictions.is_busy and not self._prediction_guard.error)

    def cancel_jobs(self) -> None:
        self._retraining.cancel_job()
        self._review.cancel_job()
        self._errors.evidence.cancel_job()

    def run_step(self, connection: Connection) -> None:
        activities = {
            self._annotation_guard: lambda: self._annotations.sync_annotations(connection),
            self._input_guard: lambda: self._publish_inputs(connection),
            self._retraining_guard: self._schedule_retraining,
            self._prediction_guard: self._sync_predictions,
            self._scoring_guard: lambda: self._score_tasks(connection),
            self._review_guard: lambda: self._schedule_review(connection),
            self._error_guard: lambda: self._update_errors(connection),
            self._fold_guard: lambda: self._schedule_cross_fitting(connection),
        }
        for guard, activity in activities.items():
            guard.run_activity(connection.name, activity, self._is_cancelled)
        errors = [self._retraining.error, *(guard.error for guard in activities)]
        self._save_status(list(filter(None, errors)))

    def _publish_inputs(self, connection: Connection) -> None:
        if snapshot := self._annotations.snapshot:
            self._suggestions.publish_inputs(connection, snapshot)

    def _score_tasks(self, connection: Connection) -> None:
        if (snapshot := self._annotations.snapshot) and not self._input_guard.error:
            self._suggestions.score_tasks(connection, snapshot, self._predictions.served_version)

    def _schedule_retraining(self) -> None:
        if not self._retraining.is_idle:
            self._predictions.expect_new_version()
        if self._annotations.snapshot and not self._annotation_guard.error:
            self._retraining.schedule_retraining(self._annotations.snapshot)

    def _sync_predictions(self) -> None:
        # While `connect`, `disconnect` or `relabel` has the lock, this step is skipped.
        with suppress(Timeout), self._project.get_lock().acquire(blocking=False):
            self._predictions.sync_predictions(self._review.review, self._suggestions.revision)

    def _schedule_review(self, connection: Connection) -> None:
        snapshot, version = self._annotations.snapshot, self._predictions.served_version
        if not snapshot or not version or version == UNTRAINED or not self._retraining.is_idle:
            return
        state = self._predictions.state
        existing = state.other_version if state.selection == SelectionState.EXISTING else None
        self._review.schedule_review(
            connection, snapshot, version, existing, self._suggestions.records
        )

    def _update_errors(self, connection: Connection) -> None:
        if snapshot := self._annotations.snapshot:
            self._errors.update_errors(
                connection, snapshot, self._predictions.served_version, self._suggestions.records
            )

    def _schedule_cross_fitting(self, connection: Connection) -> None:
        snapshot = self._annotations.snapshot
        if snapshot and self._retraining.is_idle and not self._error_guard.error:
            self._errors.evidence.schedule_cross_fitting(connection, snapshot)

    def _save_status(self, errors: list[str]) -> None:
        snapshot = self._annotations.snapshot
        status = self._retraining.get_status(snapshot) if snapshot else LoopStatus()
        if self._annotation_guard.error and status.state != LoopState.TRAINING:
            status = LoopStatus(state=LoopState.WAITING_FOR_LABEL_STUDIO)
        status = status.model_copy(update={"errors": errors})
        if status != self._status:
            if self._status is None and status.state == LoopState.WAITING_FOR_ANNOTATIONS:
                logger.info("%s: %s", self._project.name, describe_loop_status(status))
            self._project.save_record(status)
            self._status = status
