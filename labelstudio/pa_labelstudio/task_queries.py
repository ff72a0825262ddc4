"""Queries of Label Studio's task table.

Label Studio counts all tasks that match a query's filters, whatever the page size. So a query
costs in proportion to its matches, and a cheap one filters on `ANNOTATED` or on a range of ids.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pa_model.formats.label_studio import Json

# Label Studio computes these for each task, most of them with a database query.
_UNUSED_FIELDS = (
    "annotations_results",
    "predictions_results",
    "comment_authors",
    "drafts",
    "storage_filename",
    "created_ago",
)


class TaskFilter(NamedTuple):
    """A condition on a column of Label Studio's task table."""

    column: str
    operator: str
    value: int | datetime | list[int] | list[str]


ANNOTATED = TaskFilter("total_annotations", "greater", 0)
UNANNOTATED = TaskFilter("total_annotations", "equal", 0)


class TaskPage(NamedTuple):
    tasks: list[Json]
    task_count: int
    """The number of all tasks that match the filters."""
    annotation_count: int
    """The number of annotations of those tasks, without skips."""


def build_id_range(after_id: int, last_id: int) -> list[TaskFilter]:
    return [TaskFilter("id", "greater", after_id), TaskFilter("id", "less_or_equal", last_id)]


def build_query_parameters(
    filters: Sequence[TaskFilter], ordering: str, fields: Sequence[str] | None
) -> dict[str, str]:
    """Return the parameters of `GET /api/tasks`, with the arguments of `query_tasks`."""
    query = {
        "filters": {"conjunction": "and", "items": [_serialize_filter(f) for f in filters]},
        "ordering": [f"tasks:{ordering}"],
    }
    parameters = {"query": json.dumps(query, separators=(",", ":")), "resolve_uri": "false"}
    if fields is None:
        # `include` would also apply to the fields of each annotation.
        return parameters | {"fields": "all", "omit": ",".join(_UNUSED_FIELDS)}
    return parameters | {"include": ",".join(fields)}


def _serialize_filter(task_filter: TaskFilter) -> Json:
    column, operator, value = task_filter
    item: Json = {"filter": f"filter:tasks:{column}", "operator": operator}
    if isinstance(value, datetime):
        text = value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return item | {"type": "Datetime", "value": text}
    return item | {"type": "List" if isinstance(value, list) else "Number", "value": value}
