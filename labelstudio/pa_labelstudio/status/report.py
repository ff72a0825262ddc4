"""Collects a project's status, for the page and for `arcloop status`."""

from dataclasses import dataclass

from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.error_report import ErrorReport, TaskError
from pa_labelstudio.projects.records import StoredRecord
from pa_labelstudio.projects.selection import Selection, describe_selection
from pa_labelstudio.projects.state import (
    AnnotationSummary,
    LoopStatus,
    PredictionSyncState,
    RetrainingHistory,
    SuggestionReport,
)
from pa_labelstudio.projects.store import Project
from pa_labelstudio.status.messages import describe_unknown_label
from pa_model.errors import ArcloopError
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import Version
from pa_platform.retraining.result import RetrainingResult


@dataclass(frozen=True)
class ProjectStatus:
    name: str
    connection: Connection | None
    """None if it is damaged."""
    is_running: bool
    """Whether a controller runs. Otherwise the records are those of its last step."""
    champion: Version | None
    is_held_by_rollback: bool
    loop: LoopStatus
    annotations: AnnotationSummary
    results: list[RetrainingResult]
    predictions: PredictionSyncState
    suggestions: SuggestionReport
    error_report: ErrorReport
    errors: list[str]

    @property
    def selection_notice(self) -> str | None:
        state = self.predictions
        return describe_selection(Selection(state.selection, state.other_version))

    @property
    def suspected_errors(self) -> list[TaskError]:
        return self.error_report.list_errors(self.champion.number if self.champion else None)


def get_project_status(project: Project, registry: Registry, is_running: bool) -> ProjectStatus:
    """Return the status. A damaged file or an MLflow failure becomes one of its `errors`."""
    errors: list[str] = []

    def load_record[R: StoredRecord](record_type: type[R]) -> R:
        try:
            return project.load_record(record_type)
        except ArcloopError as error:
            errors.append(str(error))
            return record_type()

    connection, champion, is_held = None, None, False
    try:
        connection = project.load_connection()
        state = registry.get_state(project.name)
        is_held = state.is_held
        if state.champion is not None:
            champion = registry.find_version(ModelReference(project.name, version=state.champion))
    except ArcloopError as error:
        errors.append(str(error))
    loop, annotations = load_record(LoopStatus), load_record(AnnotationSummary)
    suggestions = load_record(SuggestionReport)
    errors += [describe_unknown_label(project.name, u) for u in annotations.unknown_labels]
    if suggestions.teacher_error:
        errors.append(f"the teacher is unavailable: {suggestions.teacher_error}")
    return ProjectStatus(
        name=project.name,
        connection=connection,
        is_running=is_running,
        champion=champion,
        is_held_by_rollback=is_held,
        loop=loop,
        annotations=annotations,
        results=load_record(RetrainingHistory).results,
        predictions=load_record(PredictionSyncState),
        suggestions=suggestions,
        error_report=load_record(ErrorReport),
        errors=errors + loop.errors,
    )
