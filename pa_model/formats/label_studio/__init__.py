"""Label Studio: results, the consensus of a task's annotations, and task files."""

from pa_model.formats.label_studio.consensus import (
    build_consensus,
    get_submitted_annotations,
    select_annotations,
)
from pa_model.formats.label_studio.content import TaskContent
from pa_model.formats.label_studio.object_tags import ObjectTag, ObjectType
from pa_model.formats.label_studio.results import (
    SPAN_RESULT_TYPES,
    build_result,
    get_span_id,
    is_span_result,
    parse_result,
)
from pa_model.formats.records import Json

__all__ = [
    "SPAN_RESULT_TYPES",
    "Json",
    "ObjectTag",
    "ObjectType",
    "TaskContent",
    "build_consensus",
    "build_result",
    "get_span_id",
    "get_submitted_annotations",
    "is_span_result",
    "parse_result",
    "select_annotations",
]
