"""Stores one out-of-sample prediction for each annotated task, without the task's text."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from pa_model.document import Document, Entity, Relation
from pa_model.errors import StorageError
from pa_model.hashing import hash_value

FILE_NAME = "evidence.sqlite"
_CREATE_TABLE = """CREATE TABLE IF NOT EXISTS evidence_1 (
    task_id INTEGER PRIMARY KEY, source TEXT, version INTEGER, training_count INTEGER,
    text_hash TEXT, prediction TEXT
)"""


class EvidenceSource(StrEnum):
    TAGGER = "tagger"
    TEACHER = "teacher"
    CROSS_FITTING = "cross_fitting"


class Provenance(NamedTuple):
    source: EvidenceSource
    version: int
    """The champion's number at the time, which dates the prediction's label names."""
    training_count: int
    """The number of documents that the model was trained on."""


class _StoredPrediction(BaseModel):
    entities: list[Entity]
    relations: list[Relation]


class EvidenceStore:
    """Holds only `provenances` in memory. Every method may raise `StorageError`."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / FILE_NAME
        self.provenances: dict[int, Provenance] = {}
        if self._path.exists():
            with self._open_database() as database:
                rows = database.execute(
                    "SELECT task_id, source, version, training_count FROM evidence_1"
                )
                self.provenances = {
                    task_id: Provenance(EvidenceSource(source), *others)
                    for task_id, source, *others in rows
                }

    def save_predictions(self, predictions: Iterable[tuple[Provenance, Document]]) -> None:
        """Store each prediction under its `id`, which is its task's."""
        rows, provenances = [], {}
        for provenance, document in predictions:
            entities = [entity.model_copy(update={"text": None}) for entity in document.entities]
            content = _StoredPrediction(entities=entities, relations=document.relations)
            task_id = get_task_id(document)
            rows.append(
                (task_id, *provenance, hash_value(document.text), content.model_dump_json())
            )
            provenances[task_id] = provenance
        if rows:
            with self._open_database() as database:
                database.executemany("REPLACE INTO evidence_1 VALUES (?, ?, ?, ?, ?, ?)", rows)
            self.provenances |= provenances

    def load_predictions(self, annotations: Iterable[Document]) -> dict[int, Document]:
        """Return the predictions by task id. That of a text which has changed is deleted."""
        texts = {i: d.text for d in annotations if (i := get_task_id(d)) in self.provenances}
        if not texts:
            return {}
        predictions = {}
        with self._open_database() as database:
            for task_id, text in texts.items():
                row = database.execute(
                    "SELECT prediction FROM evidence_1 WHERE task_id = ? AND text_hash = ?",
                    (task_id, hash_value(text)),
                ).fetchone()
                if row:
                    content = _StoredPrediction.model_validate_json(row[0])
                    predictions[task_id] = Document(id=task_id, text=text, **dict(content))
                else:
                    database.execute("DELETE FROM evidence_1 WHERE task_id = ?", (task_id,))
                    del self.provenances[task_id]
        return predictions

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        """Yield a transaction. A damaged file is deleted, since its content can be recomputed."""
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute(_CREATE_TABLE)
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._path.unlink()
                self.provenances = {}
                raise StorageError(f"{self._path} was damaged, and is being rebuilt.") from None
            raise StorageError(f"{self._path} cannot be used: {error}.") from None


def get_task_id(document: Document) -> int:
    assert isinstance(document.id, int)
    return document.id
