"""The records that the controller derives for a project. The status report reads them."""

from enum import StrEnum

from pydantic import BaseModel, Field

from pa_labelstudio.labeling_config import Label
from pa_labelstudio.projects.records import StoredRecord
from pa_labelstudio.review import UnlabeledRelations
from pa_model.document import Document
from pa_model.evaluation.agreement_report import AgreementReport
from pa_model.labels import LabelSet
from pa_platform.retraining.result import RetrainingResult
from pa_platform.suggestions.accuracy import Accuracy, CurvePoint
from pa_platform.suggestions.record import Source
from pa_platform.suggestions.savings import Savings
from pa_platform.suggestions.selection import Assessment, Selection, fit_selection


class LoopState(StrEnum):
    STARTING = "starting"
    WAITING_FOR_LABEL_STUDIO = "waiting_for_label_studio"
    WAITING_FOR_ANNOTATIONS = "waiting_for_annotations"
    WAITING_FOR_CHANGES = "waiting_for_changes"
    WAITING_TO_RETRY = "waiting_to_retry"
    HELD_BY_UNKNOWN_LABELS = "held_by_unknown_labels"
    QUEUED = "queued"
    TRAINING = "training"
    UP_TO_DATE = "up_to_date"


class LoopStatus(StoredRecord):
    FILE_NAME = "loop-status.json"

    state: LoopState = LoopState.STARTING
    change_count: int = 0
    required_change_count: int = 0
    idle_seconds: float = 0
    training_document_count: int = 0
    training_percent: int = 0
    errors: list[str] = Field(default_factory=list)


class UnknownLabel(BaseModel):
    label: Label
    task_count: int


class AnnotationSummary(StoredRecord):
    FILE_NAME = "annotation-summary.json"

    annotated_count: int = 0
    agreement: AgreementReport = Field(default_factory=AgreementReport)
    unlabeled_relations: list[UnlabeledRelations] = Field(default_factory=list)
    unknown_labels: list[UnknownLabel] = Field(default_factory=list)
    """Labels that annotations use and the labeling config lacks. They hold retraining."""
    notes: str = ""


class RetrainingHistory(StoredRecord):
    FILE_NAME = "retraining-history.json"

    annotation_hashes: dict[str, str] = Field(default_factory=dict)
    """The annotations of the last finished training, by task id."""
    has_format_1_hashes: bool = False
    """Whether `annotation_hashes` await their conversion, which needs the annotations."""
    handled_request_time: float = 0
    """The time of the last Start Training request that a finished training covered."""
    results: list[RetrainingResult] = Field(default_factory=list)


class SuggestionInputs(StoredRecord):
    """What the backend needs for suggestions. The controller rewrites it after each annotation."""

    FILE_NAME = "suggestion-inputs.json"

    revision: str = ""
    """A hash of the other fields."""
    labels: LabelSet | None = None
    selection: Selection = Field(default_factory=lambda: fit_selection([]))
    annotations: list[Document] = Field(default_factory=list)
    """The latest, oldest first."""


class LabelStatus(BaseModel):
    label: Label
    example_count: int
    """The number of entities or relations with this label in the annotations."""
    shown: Assessment | None
    """The source that annotators see, with its recent record. None if no source has earned it."""


class SuggestionReport(StoredRecord):
    FILE_NAME = "suggestion-report.json"

    accuracy: dict[Source, Accuracy] = Field(default_factory=dict)
    """Each source that has a record. The live one is the tagger, or the teacher before any."""
    learning_curve: list[CurvePoint] = Field(default_factory=list)
    savings: Savings = Field(default_factory=Savings)
    labels: list[LabelStatus] = Field(default_factory=list)
    unsupported_labels: list[str] = Field(default_factory=list)
    """The labels that the teacher cannot suggest until annotations have them."""
    is_teacher_loading: bool = False
    teacher_error: str | None = None
    """Why the teacher is unavailable. The other sources still make suggestions."""


class PredictionComparison(BaseModel):
    """The edits that two sources of suggestions need, on tasks that the model has not seen."""

    other_version: str
    task_count: int
    edit_count: int
    other_edit_count: int


class ModelReview(StoredRecord):
    FILE_NAME = "model-review.json"

    version: str | None = None
    annotated_count: int = 0
    comparison: PredictionComparison | None = None


class SelectionState(StrEnum):
    """Whose predictions annotators see."""

    NO_MODEL = "no_model"
    HIDDEN = "hidden"
    OWN = "own"
    EXISTING = "existing"
    """Predictions that the project had before, until the model beats them."""
    USER_CHOICE = "user_choice"
    """Another version, which a user selected after arcloop had selected its own."""


class PredictionSyncState(StoredRecord):
    FILE_NAME = "prediction-sync.json"

    selection: SelectionState = SelectionState.NO_MODEL
    other_version: str | None = None
    """The version that annotators see instead of the model's."""
    pool_version: str | None = None
    config_hash: str = ""
    """Identifies the labeling config and the renamed labels that the pool was predicted with."""
    pool_start_id: int = 0
    pool_end_id: int = 0
    """The pool is the unannotated tasks whose id is above the start, up to the end."""
    remaining_count: int = 0
    """How many tasks are still to be added to the pool."""
    refreshed_revision: str = ""
    """The revision of the suggestions with which the next tasks were last predicted."""
    instructions_hash: str | None = None
    """The instructions that arcloop last wrote. Any others are the user's, and stay."""


class ImportHistory(StoredRecord):
    """What `arcloop up` has imported, so that a deleted task is not imported again."""

    FILE_NAME = "import-history.json"

    document_hashes: frozenset[str] = frozenset()
    format_1_hashes: frozenset[str] = frozenset()
