"""Migrates a project's directory from format 1, which arcloop 0.1 wrote."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.records import DamagedRecordError, StoredRecord, read_json_object
from pa_labelstudio.projects.state import ImportHistory, RetrainingHistory
from pa_model.document import Document
from pa_model.hashing import hash_annotation
from pa_platform.retraining.result import migrate_release_result
from pa_platform.workspace import write_record

logger = logging.getLogger(__name__)

_DERIVED_FILES = ("activity.json", "review.json", "publishing.json")


def needs_migration(directory: Path) -> bool:
    return "format_version" not in read_json_object(directory / Connection.FILE_NAME)


def migrate_project(directory: Path) -> None:
    """Convert the records in `directory`. An interrupted migration is safe to repeat.

    Raises:
        StorageError: The connection is damaged, or a file cannot be written.
    """
    connection = Connection.read_file(directory)
    is_embedded = read_json_object(directory / Connection.FILE_NAME).get("embedded") is True
    converters: dict[str, Callable[[Any], StoredRecord]] = {
        "training.json": _convert_training,
        "imported.json": lambda stored: ImportHistory(format_1_hashes=stored["documents"]),
    }
    obsolete_files = list(_DERIVED_FILES)
    for file_name, convert in converters.items():
        try:
            with suppress(FileNotFoundError):
                record = convert(read_json_object(directory / file_name))
                write_record(directory / record.FILE_NAME, record)
                obsolete_files.append(file_name)
        except DamagedRecordError, KeyError, TypeError, ValueError:
            logger.warning("%s is damaged, and was not migrated.", str(directory / file_name))
    # Format 1 always selected its own version, and did not record the one that it replaced.
    update = {"is_embedded": is_embedded, "original_model_version": ""}
    write_record(directory / Connection.FILE_NAME, connection.model_copy(update=update))
    for file_name in obsolete_files:
        (directory / file_name).unlink(missing_ok=True)


def convert_annotation_hashes(
    stored_hashes: Mapping[str, str], documents: Sequence[Document]
) -> dict[str, str]:
    """Replace each format 1 hash whose annotation is unchanged by its `hash_annotation`."""
    return dict(stored_hashes) | {
        str(document.id): hash_annotation(document)
        for document in documents
        if stored_hashes.get(str(document.id)) == _hash_json(document)[:12]
    }


def hash_import_in_format_1(document: Document) -> str:
    return _hash_json(document.model_copy(update={"id": None, "meta": {}}))[:16]


def _hash_json(document: Document) -> str:
    if document.annotated:  # Format 1 wrote `relations` even if the field was not set.
        document = document.model_copy(update={"relations": document.relations})
    return sha256(document.to_json().encode()).hexdigest()


def _convert_training(stored: Mapping[str, Any]) -> RetrainingHistory:
    return RetrainingHistory(
        annotation_hashes=stored["learnt"],
        has_format_1_hashes=True,
        handled_request_time=stored["request_answered"],
        results=[migrate_release_result(attempt) for attempt in stored["attempts"]],
    )
