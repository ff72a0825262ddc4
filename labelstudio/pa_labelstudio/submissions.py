"""What one annotator submitted for one task, and the suggestion that the editor started from."""

from dataclasses import dataclass
from datetime import datetime

from pa_model.document import Document


@dataclass(frozen=True, kw_only=True)
class Submission:
    """An annotation with spans or an empty one. Skips and class-only annotations are excluded."""

    task_id: int
    annotation_id: int
    annotator_id: int | None
    annotator: str
    """The annotator's name, or else the email address."""
    created_at: datetime
    updated_at: datetime
    document: Document
    """The annotation, with the task's id."""
    is_voting: bool
    """False if ground truth, a reviewer or annotations with spans override it."""
    is_imported: bool
    """Whether it came through an import or the API, and so took no work in the editor."""
    suggestion: Document | None
    """The prediction that the editor opened, without scores. None if there was none."""
    suggestion_version: str | None
