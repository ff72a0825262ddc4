"""The suspected annotation errors of a project, which the status report reads."""

from pydantic import Field

from pa_labelstudio.projects.records import StoredRecord
from pa_model.evaluation.suspected_errors import SuspectedError

MAX_LISTED_ERRORS = 50


class TaskError(SuspectedError):
    task_id: int
    annotators: list[str] = Field(default_factory=list)
    """The names of those whose annotation has the error."""
    version: int | None = None
    """The model version whose prediction is the evidence, if any."""


class ErrorReport(StoredRecord):
    FILE_NAME = "error-report.json"

    errors: list[TaskError] = Field(default_factory=list)
    annotated_count: int = 0
    checked_count: int = 0
    """The annotated tasks that were compared with a prediction."""
    served_version: int = 0
    withdrawn_versions: frozenset[int] = frozenset()
    """The versions that were rolled back, whose predictions are not evidence."""

    def list_errors(self, champion_number: int | None) -> list[TaskError]:
        """Return the errors to show. A rollback takes effect even if no controller is running."""
        return [error for error in self.errors if (error.version or 0) <= (champion_number or 0)]
