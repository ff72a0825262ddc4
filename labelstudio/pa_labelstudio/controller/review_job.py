"""Compares the project's own suggestions with the predictions that it had before."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pa_labelstudio.labeling_config import LabelingConfig
from pa_labelstudio.projects.state import ModelReview, PredictionComparison
from pa_labelstudio.review import count_edits
from pa_labelstudio.suggestions import filter_suggestions
from pa_model.document import Document
from pa_model.hashing import hash_text
from pa_model.models.loading import load_model

MAX_REVIEWED_CHARACTERS = 60_000


@dataclass(frozen=True)
class ReviewRequest:
    version: str
    config: LabelingConfig
    """Resolves the labels of `version`, including those that were renamed since."""
    symmetric_labels: set[str]
    documents: list[Document]
    other_version: str
    """The project's existing predictions."""
    other_predictions: dict[str, Document]
    """The predictions of `other_version`, by task id."""


def review_model(directory: Path, request: ReviewRequest) -> ModelReview:
    """The body of the Ray job. It compares on recent annotations that the model has not seen."""
    model = load_model(directory)
    unseen = _take_recent(d for d in request.documents if hash_text(d.text) not in model.trained_on)
    request = replace(
        request, symmetric_labels=request.symmetric_labels.union(model.symmetric_labels)
    )
    return compare_suggestions(
        request, unseen, list(map(filter_suggestions, model.extract(unseen)))
    )


def compare_suggestions(
    request: ReviewRequest, annotations: Sequence[Document], suggestions: Sequence[Document]
) -> ModelReview:
    """Count the edits to `annotations` from `suggestions`, and from the existing predictions."""
    own = list(map(request.config.resolve_labels, suggestions))
    # Where the other version has no prediction, annotators see nothing.
    others = [request.other_predictions.get(str(d.id), Document(text=d.text)) for d in annotations]
    comparison = PredictionComparison(
        other_version=request.other_version,
        task_count=len(annotations),
        edit_count=count_edits(annotations, own, request.symmetric_labels),
        other_edit_count=count_edits(annotations, others, request.symmetric_labels),
    )
    return ModelReview(version=request.version, comparison=comparison)


def _take_recent(documents: Iterable[Document]) -> list[Document]:
    recent, character_count = [], 0
    for document in reversed(list(documents)):
        if character_count >= MAX_REVIEWED_CHARACTERS:
            break
        recent.append(document)
        character_count += len(document.text)
    return recent
