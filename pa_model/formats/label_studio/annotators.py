"""Reads an export's annotations one annotator at a time, instead of their consensus."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.files import describe_source, open_source
from pa_model.formats.json_records import decode_records
from pa_model.formats.label_studio.consensus import get_submitted_annotations
from pa_model.formats.label_studio.tasks import LabelStudioReader, reject_flattened_export
from pa_model.formats.records import Json, Record, RecordSchema

_INDEX_KEY = "arcloop_annotator_index"
_DECISION_FIELDS = ("ground_truth", "last_action", "reviews")


@dataclass(frozen=True)
class ExportedAnnotation:
    task_id: int | str
    """The task's id, or else its location if the id is absent or repeated."""
    project_id: int | None
    annotator_id: int | str
    annotator: str
    document: Document


class _User(RecordSchema):
    id: int | str | None = None
    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None


class _Annotation(RecordSchema):
    completed_by: _User | int | str | None = None


class _Task(RecordSchema):
    id: int | str | None = None
    project: object = None
    annotations: list[_Annotation] | None = None


def read_annotations(path: Path, context: ReadContext) -> list[ExportedAnnotation]:
    """Return one annotation for each task and annotator of a JSON export.

    Annotations that ground truth or a reviewer overrides are included. Skips, drafts and
    annotations with only a class are not.

    Raises:
        InputError: The file is not such an export, or a task is malformed.
    """
    reader = LabelStudioReader(context, [])
    authors: list[tuple[int | str, int | None, int | str, str]] = []
    task_ids: set[int | str | None] = {None}

    def split_task(record: Record) -> Iterator[Record]:
        location, fields = record
        if not reader.matches_record(fields):
            reject_flattened_export(fields, location)
            raise InputError(
                f"{location}: this is not a Label Studio task, and so names no annotators. Give "
                "a project's JSON export, or the name of a connected project."
            )
        task = _Task.parse_fields(fields, location)
        task_id = location if task.id is None or task.id in task_ids else task.id
        task_ids.add(task_id)
        project_id = task.project if isinstance(task.project, int) else None
        for author, annotations in _group_by_annotator(fields, location, context).items():
            own_fields = {"annotations": annotations, "meta": {_INDEX_KEY: len(authors)}}
            authors.append((task_id, project_id, *author))
            yield Record(location, {"id": task.id, "data": fields["data"], **own_fields})

    with open_source(path, context.encoding) as file:
        records = decode_records(file, describe_source(path), context)
        return [
            ExportedAnnotation(*authors[int(document.meta[_INDEX_KEY])], document)
            for document in reader.read_records(r for record in records for r in split_task(record))
        ]


def _group_by_annotator(
    task: Json, location: str, context: ReadContext
) -> dict[tuple[int | str, str], list[Json]]:
    groups = defaultdict(list)
    for annotation in get_submitted_annotations(task):
        if author := _identify_annotator(_Annotation.parse_fields(annotation, location)):
            groups[author].append(
                {k: v for k, v in annotation.items() if k not in _DECISION_FIELDS}
            )
        else:
            context.notes.add_omission("annotation without completed_by", location)
    return groups


def _identify_annotator(annotation: _Annotation) -> tuple[int | str, str] | None:
    """Return the id and the name."""
    user = annotation.completed_by
    user = user if isinstance(user, _User) else _User(id=user)
    if (user_id := user.email if user.id is None else user.id) is None:
        return None
    name = " ".join(filter(None, (user.first_name, user.last_name))) or user.email
    return user_id, name or (user_id if isinstance(user_id, str) else f"user {user_id}")
