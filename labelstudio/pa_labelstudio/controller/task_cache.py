"""A copy of a project's annotated tasks, updated at a cost in proportion to what changed."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import batched
from typing import NamedTuple

from pa_labelstudio.client import PAGE_SIZE
from pa_labelstudio.projects.task_reader import AnnotatedTask, TaskReader
from pa_labelstudio.task_queries import ANNOTATED, TaskFilter, build_id_range
from pa_model.formats.label_studio import Json

MAX_COMMIT_DELAY_SECONDS = 60
"""A change can become visible this long after its timestamp, such as behind a database lock."""

_STATE_FIELDS = ("id", "updated_at", "total_annotations")
# The ids are in the URL, whose length proxies limit.
_IDS_PER_REQUEST = 100
_MAX_TASK_ID = 2**31 - 1


class _Fingerprint(NamedTuple):
    task_count: int
    annotation_count: int
    last_update: datetime | None


class TaskCache:
    """Finds edits by the tasks' `updated_at`, and deletions by comparing counts.

    If a method raises `ServiceError`, the cache stays valid and the next call catches up.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.tasks: dict[int, AnnotatedTask] = {}
        self.revision = 0
        """Rises whenever `tasks` changes."""
        self._clock = clock
        self._fingerprint = _Fingerprint(0, 0, None)
        self._settle_time: float | None = None
        """When all changes up to the fingerprint are visible. None once they have been listed."""

    def reload_tasks(self, reader: TaskReader) -> None:
        """Read all annotated tasks."""
        fingerprint = _fetch_fingerprint(reader)
        self.tasks = {
            task["id"]: reader.read_task(task, self.tasks.get(task["id"]))
            for task in reader.client.iterate_tasks([ANNOTATED])
        }
        self.revision += 1
        self._store_fingerprint(fingerprint)

    def update_tasks(self, reader: TaskReader) -> None:
        """Read the tasks that changed. If none did, this is one request."""
        start_time, fingerprint = self._clock(), _fetch_fingerprint(reader)
        if fingerprint != self._fingerprint or self._settle_time is not None:
            filters = [ANNOTATED]
            if last_update := self._fingerprint.last_update:
                since = last_update - timedelta(seconds=MAX_COMMIT_DELAY_SECONDS)
                filters.append(TaskFilter("updated_at", "greater_or_equal", since))
            self._fetch_changed(reader, reader.client.iterate_tasks(filters, _STATE_FIELDS))
        if fingerprint[:2] != _count_tasks(self.tasks.values()):
            self._reconcile_range(reader, 0, _MAX_TASK_ID, sorted(self.tasks))
        self._retry_downloads(reader)
        if fingerprint != self._fingerprint:
            self._store_fingerprint(fingerprint)
        elif self._settle_time is not None and start_time >= self._settle_time:
            self._settle_time = None

    def _store_fingerprint(self, fingerprint: _Fingerprint) -> None:
        self._fingerprint = fingerprint
        self._settle_time = self._clock() + MAX_COMMIT_DELAY_SECONDS

    def _reconcile_range(
        self, reader: TaskReader, after_id: int, last_id: int, cached_ids: list[int]
    ) -> None:
        """Bisect a range of ids down to the pages whose counts differ, and list those."""
        filters = [ANNOTATED, *build_id_range(after_id, last_id)]
        page = reader.client.query_tasks(filters, 1, ["id"])
        cached_counts = _count_tasks(self.tasks[task_id] for task_id in cached_ids)
        if (page.task_count, page.annotation_count) == cached_counts:
            return
        if page.task_count and len(cached_ids) > PAGE_SIZE:
            middle = len(cached_ids) // 2
            self._reconcile_range(reader, after_id, cached_ids[middle - 1], cached_ids[:middle])
            self._reconcile_range(reader, cached_ids[middle - 1], last_id, cached_ids[middle:])
            return
        states = list(reader.client.iterate_tasks(filters, _STATE_FIELDS))
        self._remove_tasks(set(cached_ids).difference(state["id"] for state in states))
        self._fetch_changed(reader, states)

    def _fetch_changed(self, reader: TaskReader, states: Iterable[Json]) -> None:
        def is_current(state: Json) -> bool:
            cached = self.tasks.get(state["id"])
            stored = (cached.updated_at, cached.annotation_count) if cached else None
            return stored == (state["updated_at"], state["total_annotations"])

        for task in _fetch_tasks(reader, [s["id"] for s in states if not is_current(s)]):
            self.tasks[task["id"]] = reader.read_task(task, self.tasks.get(task["id"]))
            self.revision += 1

    def _retry_downloads(self, reader: TaskReader) -> None:
        failed_ids = [task.id for task in self.tasks.values() if task.has_failed_download]
        for task in _fetch_tasks(reader, failed_ids):
            parsed = reader.read_task(task, self.tasks[task["id"]])
            if not parsed.has_failed_download:
                self.tasks[parsed.id] = parsed
                self.revision += 1

    def _remove_tasks(self, task_ids: set[int]) -> None:
        for task_id in task_ids:
            del self.tasks[task_id]
            self.revision += 1


def _fetch_fingerprint(reader: TaskReader) -> _Fingerprint:
    page = reader.client.query_tasks([ANNOTATED], 1, _STATE_FIELDS, ordering="-updated_at")
    last_update = datetime.fromisoformat(page.tasks[0]["updated_at"]) if page.tasks else None
    return _Fingerprint(page.task_count, page.annotation_count, last_update)


def _fetch_tasks(reader: TaskReader, task_ids: list[int]) -> Iterable[Json]:
    for batch in batched(task_ids, _IDS_PER_REQUEST, strict=False):
        filters = [ANNOTATED, TaskFilter("id", "in_list", list(batch))]
        yield from reader.client.iterate_tasks(filters)


def _count_tasks(tasks: Iterable[AnnotatedTask]) -> tuple[int, int]:
    """Return the number of tasks and the number of their annotations."""
    counts = [task.annotation_count for task in tasks]
    return len(counts), sum(counts)
