"""Test, then train: records each annotated task with the predictions that preceded it."""

from collections.abc import Mapping, Sequence

from pa_labelstudio.backend_client import TEACHER_VERSION_NUMBER, BackendClient, ScoredTask
from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.store import Project
from pa_labelstudio.projects.task_records import TaskRecordStore, select_latest
from pa_model.document import Document
from pa_platform.retraining.renaming import rename_labels
from pa_platform.suggestions.record import Retest, Source, SourcePredictions, TaskRecord
from pa_platform.suggestions.retest import MAX_RETEST_RECORDS, select_retest_records

MAX_BACKLOG_TASKS = 100
"""Of a bulk import, only the latest annotations are scored. Long texts count as several."""
MAX_SCORED_CHARACTERS = 1_000_000
"""The backend suggests nothing for a longer text either."""
CHUNK_SIZE = 10


class TaskScorer:
    """A task is recorded at once, before a training can see it. A slow teacher is added later."""

    def __init__(self, project: Project) -> None:
        self._store = TaskRecordStore(project)
        self.records = self._store.list_records()
        """A new list after each change."""
        self._backlog: dict[int, Document] = {}
        """The latest annotations, by the number of annotations before each."""
        self._completed_ids: set[object] = set()
        self._preannotated_ids: set[object] = set()
        self._symmetric_labels: frozenset[str] = frozenset()
        self._renamed_labels: Mapping[str, str] = {}

    @property
    def has_unrecorded_tasks(self) -> bool:
        return any(not self._store.get_record(d.id) for d in self._backlog.values())

    def update_annotations(
        self, connection: Connection, snapshot: AnnotationSnapshot, symmetric_labels: frozenset[str]
    ) -> None:
        """Follow edited and deleted annotations, and renamed labels.

        Raises:
            StorageError: A record cannot be written.
        """
        documents = snapshot.documents
        latest = range(max(len(documents) - MAX_BACKLOG_TASKS, 0), len(documents))
        indices = [i for i in latest if len(documents[i].text) <= MAX_SCORED_CHARACTERS]
        lengths = [len(documents[index].text) for index in indices]
        self._backlog = {
            i: documents[i] for i in select_latest(indices, lengths, MAX_BACKLOG_TASKS)
        }
        self._completed_ids &= {document.id for document in self._backlog.values()}
        self._preannotated_ids = {
            s.task_id for s in snapshot.submissions if s.suggestion and s.suggestion.entities
        }
        self._symmetric_labels = symmetric_labels
        renames = connection.get_renamed_labels(
            f"{connection.name}/{TEACHER_VERSION_NUMBER}", snapshot.config
        )
        renamed_labels = {k.name: v for k, v in renames.items() if k not in snapshot.config.tags}

        positions = {document.id: index for index, document in enumerate(documents)}
        deleted, changed = [], []
        for record in self.records:
            index = positions.get(record.annotation.id)
            if index is None or documents[index].text != record.annotation.text:
                deleted.append(record)
                continue
            is_renamed = renamed_labels != self._renamed_labels
            renamed_fields = _rename_predictions(record, renamed_labels) if is_renamed else {}
            updated = record.replace_fields(
                **self._get_annotation_fields(documents[index]),
                **renamed_fields,
                # Deletions must not reorder the records.
                annotated_count=min(record.annotated_count, index),
            )
            if updated is not record:
                changed.append(updated)
        self._store.delete_records(deleted)
        self._save_records(changed)
        self._renamed_labels = renamed_labels

    def retest_records(self, backend: BackendClient, label_config: str, version: str) -> None:
        """Score the champion `version` on the recent records that it has not seen.

        Raises:
            ArcloopError: The request failed, or a record cannot be written.
        """
        candidates = select_retest_records(self.records, version)
        lengths = [len(record.annotation.text) for record in candidates]
        if records := select_latest(candidates, lengths, MAX_RETEST_RECORDS):
            retests = backend.retest_tasks([record.annotation for record in records], label_config)
            pairs = zip(records, retests, strict=True)
            self._save_records([r.replace_fields(retest=retest) for r, retest in pairs if retest])

    def score_chunk(self, backend: BackendClient, label_config: str, has_teacher: bool) -> None:
        """Score some tasks that have no record, or else, if `has_teacher`, that lack the teacher.

        Raises:
            ArcloopError: The request failed, or a record cannot be written.
        """
        pending = [i for i, d in self._backlog.items() if not self._store.get_record(d.id)]
        if not pending and has_teacher:
            pending = [i for i, d in reversed(self._backlog.items()) if self._lacks_teacher(d.id)]
        chunk = {index: self._backlog[index] for index in pending[:CHUNK_SIZE]}
        if chunk:
            results = backend.score_tasks(list(chunk.values()), label_config)
            self._save_records(self._merge_results(chunk, results))

    def _lacks_teacher(self, task_id: object) -> bool:
        record = self._store.get_record(task_id)
        has_teacher = record is not None and Source.TEACHER in record.predictions.by_source
        return not has_teacher and task_id not in self._completed_ids

    def _merge_results(
        self, chunk: Mapping[int, Document], results: Sequence[ScoredTask]
    ) -> list[TaskRecord]:
        records = []
        for (index, annotation), result in zip(chunk.items(), results, strict=True):
            record = self._store.get_record(annotation.id)
            if result.is_complete:
                self._completed_ids.add(annotation.id)
            if record is None:
                fields = self._get_annotation_fields(annotation) | {"annotated_count": index}
                fields |= {
                    "predictions": result.predictions,
                    "tagger_version": result.tagger_version,
                }
                records.append(TaskRecord.model_validate(fields))
            elif result.is_complete:
                predictions = _add_teacher(record.predictions, result.predictions)
                records.append(record.replace_fields(predictions=predictions))
        return records

    def _get_annotation_fields(self, annotation: Document) -> dict[str, object]:
        return {
            "annotation": annotation,
            "is_preannotated": annotation.id in self._preannotated_ids,
            "symmetric_labels": self._symmetric_labels,
        }

    def _save_records(self, records: Sequence[TaskRecord]) -> None:
        try:
            self._store.save_records(records)
        finally:
            self.records = self._store.list_records()


def _add_teacher(first: SourcePredictions, later: SourcePredictions) -> SourcePredictions:
    """Take only the teacher's from `later`, whose tagger may have trained on the task."""

    def select_teacher(documents: Mapping[Source, Document]) -> dict[Source, Document]:
        return {source: d for source, d in documents.items() if source is Source.TEACHER}

    return SourcePredictions(
        by_source=first.by_source | select_teacher(later.by_source),
        on_selected_entities=first.on_selected_entities
        | select_teacher(later.on_selected_entities),
        suggestion=first.suggestion if Source.TAGGER in first.by_source else later.suggestion,
    )


def _rename_predictions(record: TaskRecord, renamed_labels: Mapping[str, str]) -> dict[str, object]:
    """Return the record's fields that hold predictions, with the current label names."""

    def rename_all(documents: Mapping[Source, Document]) -> dict[Source, Document]:
        return {source: rename_labels(d, renamed_labels) for source, d in documents.items()}

    predictions = SourcePredictions(
        by_source=rename_all(record.predictions.by_source),
        on_selected_entities=rename_all(record.predictions.on_selected_entities),
        suggestion=rename_labels(record.predictions.suggestion, renamed_labels),
    )
    retest = record.retest and Retest(
        version=record.retest.version,
        prediction=rename_labels(record.retest.prediction, renamed_labels),
    )
    return {"predictions": predictions, "retest": retest}
