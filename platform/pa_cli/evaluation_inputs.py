"""Reads the inputs of `arcloop evaluate`: the gold, and each model or predictions file."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pa_cli.data_io import read_documents
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.evaluation.alignment import align_predictions
from pa_model.evaluation.summary import describe_training_overlap
from pa_model.formats.notes import quote_text
from pa_model.labels import is_label_file
from pa_model.models.manifest import MANIFEST_FILE
from pa_model.models.protocol import Model

logger = logging.getLogger(__name__)

_MAX_LISTED_LABELS = 10
_PREDICTION_SUFFIXES = (".json", ".jsonl", ".parquet")
"""A missing file with such a suffix is reported as a file, not as an unregistered name."""


@dataclass(frozen=True)
class GoldSource:
    path: str
    format: str | None
    text_field: str | None
    encoding: str | None


@dataclass(frozen=True)
class System:
    """A model or another tool, with its prediction for each gold document."""

    name: str
    predicted: list[Document]
    warnings: list[str]
    model: Model | None = None


def locate_system(reference: str) -> Path | None:
    """Return what `load_model` takes, or None if `reference` names a file of predictions.

    Raises:
        ArcloopError: `reference` is neither, or the registry is unavailable.
    """
    path = Path(reference)
    if path.is_dir():
        is_predictions = not (path / MANIFEST_FILE).exists() and any(path.glob("*.ann"))
    else:
        # A bare word is a registered name, even if a file has that name.
        is_file = path.exists() and reference != path.stem and not is_label_file(path)
        is_predictions = is_file or reference == "-" or path.suffix.lower() in _PREDICTION_SUFFIXES
    if is_predictions:
        return None
    from pa_platform.registry.location import locate_model

    return locate_model(reference).directory


def read_gold(source: GoldSource) -> list[Document]:
    """Return the annotated documents. Raises `InputError` if there are none."""
    documents = read_documents(
        [source.path], source.format, text_field=source.text_field, encoding=source.encoding
    )
    gold = [document for document in documents if document.annotated]
    if not gold:
        raise InputError(
            f"{source.path} has no annotated documents to score against; give gold data."
        )
    if unannotated_count := len(documents) - len(gold):
        logger.info("Left out %d documents that are not annotated.", unannotated_count)
    if entity_only_count := sum(not document.has_relation_annotations for document in gold):
        logger.info("%d documents have entities only, and score no relations.", entity_only_count)
    return gold


def run_model(name: str, path: Path, gold: Sequence[Document]) -> System:
    """Predict the texts of `gold`. Raises `ModelError` if the model cannot be loaded."""
    from pa_model.models.loading import load_model

    model = load_model(path)
    predicted = model.extract(Document(id=document.id, text=document.text) for document in gold)
    warnings = describe_training_overlap(name, model.trained_on, gold)
    return System(
        name, predicted, warnings + _describe_unknown_labels(name, predicted, gold), model
    )


def read_predictions(source: str, gold: Sequence[Document]) -> System:
    """Read a file in any annotated format, and match its documents with those of `gold`.

    Raises:
        InputError: It is invalid, has no predictions, or lacks a text of `gold`.
    """
    documents = read_documents([source])
    if not any(document.annotated for document in documents):
        raise InputError(
            f'{source} has no predictions. Give each record "entities" and "relations", as '
            "`arcloop predict` does. A label file must be named *.yaml."
        )
    predicted = align_predictions(gold, documents, source)
    if (extra_count := len(documents) - len(gold)) > 0:
        logger.info("Left out %d predictions that have no gold document.", extra_count)
    warnings = _describe_unknown_labels(source, predicted, gold)
    if count := sum(not document.annotated for document in predicted):
        warnings.append(f'{count:,} records of {source} lack "entities", and so predict nothing.')
    return System(source, predicted, warnings)


def _describe_unknown_labels(
    name: str, predicted: Sequence[Document], gold: Sequence[Document]
) -> list[str]:
    """Warn of labels that may be spelled differently: each side has some that the other lacks."""
    predicted_labels, gold_labels = _collect_labels(predicted), _collect_labels(gold)
    if predicted_labels <= gold_labels or gold_labels <= predicted_labels:
        return []
    only_predicted, only_gold = (
        ", ".join(map(quote_text, sorted(labels)[:_MAX_LISTED_LABELS]))
        for labels in (predicted_labels - gold_labels, gold_labels - predicted_labels)
    )
    return [f"Only {name} has the labels {only_predicted}, and only the gold has {only_gold}."]


def _collect_labels(documents: Iterable[Document]) -> set[str]:
    groups = (items for d in documents for items in (d.entities, d.relations, d.unplaced))
    return {item.label for items in groups for item in items if item.label}
