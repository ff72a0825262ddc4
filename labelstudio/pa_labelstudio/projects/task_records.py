"""Stores a project's task records, one file for each, so that a new one costs one write."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydantic import ValidationError

from pa_labelstudio.projects.store import Project
from pa_platform.suggestions.accuracy import get_curve_index
from pa_platform.suggestions.record import TaskRecord
from pa_platform.workspace import write_record

logger = logging.getLogger(__name__)

DIRECTORY_NAME = "task-records-1"
"""The number is the format version."""
MAX_RECENT_RECORDS = 1000
MAX_CURVE_POINT_RECORDS = 100
"""Of the older records, each point of the learning curve keeps this many."""
_CHARACTERS_PER_RECORD = 1000
"""A longer text counts as several records."""


class TaskRecordStore:
    """Only the project's controller task uses it. Writes raise `StorageError`."""

    def __init__(self, project: Project) -> None:
        self._project, self._directory = project, project.directory / DIRECTORY_NAME
        self._records: dict[str, TaskRecord] = {}
        for path in self._directory.glob("*.json"):
            try:
                self._records[path.stem] = TaskRecord.model_validate_json(path.read_bytes())
            except OSError, ValidationError:
                logger.warning("%s is damaged, so its task does not score the models.", path)

    def get_record(self, task_id: object) -> TaskRecord | None:
        return self._records.get(str(task_id))

    def list_records(self) -> list[TaskRecord]:
        """Return the records in the order of annotation."""
        return sorted(self._records.values(), key=lambda record: record.annotated_count)

    def save_records(self, records: Iterable[TaskRecord]) -> None:
        """Add or replace `records`, and delete those beyond the limits."""
        if not self._project.is_connected:
            return
        self._project.workspace.ensure_directory(str(self._directory))
        for record in records:
            write_record(self._directory / f"{record.annotation.id}.json", record)
            self._records[str(record.annotation.id)] = record
        _, older = _split_latest(self.list_records(), MAX_RECENT_RECORDS)
        by_curve_index = defaultdict(list)
        for record in older:
            by_curve_index[get_curve_index(record.annotated_count)].append(record)
        for period in by_curve_index.values():
            self.delete_records(_split_latest(period, MAX_CURVE_POINT_RECORDS)[1])

    def delete_records(self, records: Iterable[TaskRecord]) -> None:
        for record in records:
            (self._directory / f"{record.annotation.id}.json").unlink(missing_ok=True)
            del self._records[str(record.annotation.id)]


def select_latest[T](items: Sequence[T], text_lengths: Sequence[int], limit: int) -> Sequence[T]:
    """Return the last `limit` items, or fewer if their texts are long."""
    start, size = len(items), 0
    while start and size < limit:
        start -= 1
        size += max(text_lengths[start] // _CHARACTERS_PER_RECORD, 1)
    return items[start:]


def _split_latest(
    records: Sequence[TaskRecord], limit: int
) -> tuple[Sequence[TaskRecord], Sequence[TaskRecord]]:
    """Return the latest records within `limit`, and the earlier ones."""
    latest = select_latest(records, [len(record.annotation.text) for record in records], limit)
    return latest, records[: len(records) - len(latest)]
