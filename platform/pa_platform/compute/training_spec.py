"""The description of a training job, and its log messages. Cheap to import in any process."""

from dataclasses import dataclass, field
from pathlib import Path

from pa_model.config import TrainConfig
from pa_model.document import Document


@dataclass(frozen=True)
class TrainingJob:
    documents: list[Document]
    validation_documents: list[Document] | None
    """None holds some of `documents` out."""
    config: TrainConfig
    """With no preset, the workers choose one for their own hardware."""
    warm_start: Path | None = None
    worker_count: int = 1
    is_background: bool = False
    """Whether to run at low priority and leave one core free for serving."""
    teacher_labeled: list[Document] = field(default_factory=list)
    """A teacher's scored predictions for unlabeled texts."""


@dataclass(frozen=True)
class LogMessage:
    level: int
    text: str
