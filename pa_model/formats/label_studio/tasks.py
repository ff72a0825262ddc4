"""Label Studio's task files: reads exports, and writes imports."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import Field
from pydantic_core import to_json

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.escaping import escape_json_controls
from pa_model.formats.context import ReadContext
from pa_model.formats.label_studio.consensus import build_consensus, select_annotations
from pa_model.formats.label_studio.content import TaskContent, is_markup_region
from pa_model.formats.label_studio.data_fields import (
    collect_fields,
    collect_texts,
    count_matching_spans,
    find_annotated_field,
)
from pa_model.formats.label_studio.markup_fields import (
    ShownField,
    find_markup_field,
    list_paragraph_fields,
)
from pa_model.formats.label_studio.object_tags import ObjectTag, ObjectType
from pa_model.formats.label_studio.results import build_result, is_span_result, parse_result
from pa_model.formats.notes import Notes
from pa_model.formats.records import Json, Meta, Record, RecordReader, RecordSchema
from pa_model.formats.text_fields import is_conventional_name, select_text_field

_URL = re.compile(r"(?:(?:https?|s3|gs|azure-blob)://|/data/|/storage-data/)\S+")
_DEFAULT_PARAGRAPHS = ObjectTag(ObjectType.PARAGRAPHS)
_TAG_BY_FIELD_NAME = {"html": ObjectTag(ObjectType.HYPERTEXT)}
_ENTITY_ONLY_KEY = "arcloop_entities_only"
"""In a task's `meta`, marks a document whose relations were not annotated."""


class _ExportedAnnotation(RecordSchema):
    result: list[Json] | None = None


class _ExportedTask(RecordSchema):
    id: int | str | None = None
    data: Json
    meta: Meta = Field(default_factory=dict)
    annotations: list[_ExportedAnnotation] | None = None


class _TaskWithoutSpans(NamedTuple):
    """A task whose text field is inferred from the spans of the other tasks."""

    location: str
    task: _ExportedTask
    is_annotated: bool


class LabelStudioReader(RecordReader):
    """Holds all tasks until the last is parsed, because the whole export determines each one."""

    def __init__(self, context: ReadContext, sample: Sequence[Record]) -> None:
        super().__init__(context, sample)
        self._pending: list[Document | _TaskWithoutSpans] = []
        self._text_field_counts: Counter[ShownField] = Counter()
        self._has_annotations = False
        self._has_relations = False

    def matches_record(self, fields: Json) -> bool:
        return isinstance(fields.get("data"), dict) and (
            "text" not in fields or "annotations" in fields
        )

    def parse_record(self, record: Record) -> None:
        location, fields = record
        if "completions" in fields:  # The name of annotations before Label Studio 1.0.
            fields = {"annotations": fields["completions"], **fields}
        task = _ExportedTask.parse_fields(fields, location)
        location = location if task.id is None else f"{location}, task {task.id}"
        self._has_annotations |= bool(task.annotations)
        if fields.get("predictions") and not task.annotations:
            self.notes.add_omission("prediction that nobody reviewed", location)
        if fields.get("drafts"):
            self.notes.add_omission("draft that was not submitted", location)
        annotations = select_annotations(fields, Notes(), location)
        items = [item for annotation in annotations for item in annotation.get("result") or []]
        self._has_relations |= any(item.get("type") == "relation" for item in items)
        spans = [item for item in items if is_span_result(item)]
        field, tag = self._find_text_field(task, spans, location) if spans else (None, None)
        name = None if field is None else field.name
        content = TaskContent("") if field is None else field.parse_content(task.data, location)

        def parse_annotation(result: list[Json]) -> Document:
            kept = []
            for item in result:
                if item.get("to_name") != tag and is_span_result(item):
                    description = "span on another text of the task"
                    self.notes.add_omission(description, location, f"read {name!r}")
                else:
                    kept.append(item)
            return parse_result(content, kept, self.notes, location)

        consensus = build_consensus(fields, parse_annotation, self.notes, location)
        if name is None or consensus is None:
            task = _ExportedTask(id=task.id, data=task.data, meta=task.meta)
            self._pending.append(_TaskWithoutSpans(location, task, consensus is not None))
        else:
            self._pending.append(consensus.model_copy(update=_get_id_and_meta(task, name)))

    def read_records(self, records: Iterable[Record]) -> Iterator[Document]:
        # Only the spans can identify the text field, so they are parsed even if they are ignored.
        for record in records:
            with self.context.handle_record_error():
                self.parse_record(record)
        pending, self._pending = self._pending, []
        has_text, url_locations = False, []
        for entry in pending:
            with self.context.handle_record_error():
                document = entry if isinstance(entry, Document) else self._resolve_task(entry)
                if document is None:
                    continue
                if isinstance(entry, _TaskWithoutSpans) and _URL.fullmatch(document.text):
                    url_locations.append(entry.location)
                else:
                    has_text = True
                    yield self._unset_unannotated_relations(document)
        for location in url_locations:
            if not has_text:
                raise _build_url_error(location)
            self.notes.add_omission("task that has a URL instead of a text", location)

    def _find_text_field(
        self, task: _ExportedTask, spans: list[Json], location: str
    ) -> tuple[ShownField, object]:
        """Return the field that `spans` are on, and the `to_name` of those spans."""
        texts, requested_name = collect_texts(task.data), self.context.text_field
        if plain_spans := [span for span in spans if not is_markup_region(span.get("value"))]:
            name, tag = find_annotated_field(texts, plain_spans, requested_name, location)
            if _URL.fullmatch(texts[name]) and not any(count_matching_spans(texts[name], spans)):
                raise _build_url_error(location)
            field: ShownField | None = ShownField(name)
        else:
            tag = spans[0].get("to_name")
            field = find_markup_field(task.data, spans, requested_name, location)
            if field is None or _URL.fullmatch(texts.get(field.name, "")):
                raise _build_url_error(location)
        assert field is not None
        self._text_field_counts[field] += 1
        return field, tag

    def _infer_text_field(self, data: Json, location: str) -> ShownField:
        """Return the field of a task without spans: the one that other tasks' spans are on."""
        names, requested_name = collect_fields(data), self.context.text_field
        texts = collect_texts(data)
        for field, _ in self._text_field_counts.most_common():
            is_present = field.name in texts or isinstance(names.get(field.name), list)
            if is_present and requested_name in (None, field.name):
                return field
        dialogues = {f.name: f for f in list_paragraph_fields(data) if f.tag == _DEFAULT_PARAGRAPHS}
        if requested_name not in dialogues and any(map(is_conventional_name, texts)):
            dialogues = {}
        candidates = list(dialogues) if dialogues and requested_name not in texts else list(texts)
        name = select_text_field(candidates, requested_name, location)
        return dialogues.get(name) or ShownField(name, _TAG_BY_FIELD_NAME.get(name, ObjectTag()))

    def _resolve_task(self, entry: _TaskWithoutSpans) -> Document | None:
        location, task, is_annotated = entry
        if not is_annotated and self._has_annotations and not self.context.keep_unlabeled:
            self.notes.add_omission("task with no annotation that counts", location)
            return None
        field = self._infer_text_field(task.data, location)
        text = field.parse_content(task.data, location).text
        annotations: Json = {"entities": [], "relations": []} if is_annotated else {}
        return Document(text=text, **_get_id_and_meta(task, field.name), **annotations)

    def _unset_unannotated_relations(self, document: Document) -> Document:
        """An export without any relation comes from a project that annotates only entities."""
        if self._has_relations and _ENTITY_ONLY_KEY not in document.meta:
            return document
        fields = {name: getattr(document, name) for name in document.model_fields_set}
        fields["meta"] = {k: v for k, v in document.meta.items() if k != _ENTITY_ONLY_KEY}
        if not document.relations and not document.disputed_relations:
            fields.pop("relations", None)
        return Document.model_construct(**fields)


def is_region_list(value: object) -> bool:
    """Return whether `value` is a list of spans as JSON-MIN and CSV exports have them."""
    return isinstance(value, list) and any(
        isinstance(item, dict) and {"start", "labels"} <= item.keys() for item in value
    )


def reject_flattened_export(fields: Json, location: str) -> None:
    """Raise `InputError` for a record of a JSON-MIN or CSV export, which drops the relations."""
    if any(map(is_region_list, fields.values())) or {"annotation_id", "annotator"} <= fields.keys():
        raise InputError(
            f"{location}: this is a JSON-MIN or CSV export from Label Studio, which has no "
            "relations in it. Export the project again as JSON."
        )


def serialize_annotations(documents: Iterable[Document]) -> Iterator[str]:
    return _serialize_array(_build_task(document, "annotations", {}) for document in documents)


def serialize_predictions(documents: Iterable[Document]) -> Iterator[str]:
    def build_predicted_task(document: Document) -> Json:
        fields: Json = {"model_version": "arcloop"}
        if document.uncertainty is not None:
            fields["score"] = min(max(1 - document.uncertainty, 0.0), 1.0)
        return _build_task(document, "predictions", fields)

    return _serialize_array(map(build_predicted_task, documents))


def _build_url_error(location: str) -> InputError:
    return InputError(
        f"{location}: the task has the URL of its text, not the text. Put each file's content in "
        "that field."
    )


def _get_id_and_meta(task: _ExportedTask, text_field: str) -> Json:
    other_data = {name: value for name, value in task.data.items() if name != text_field}
    return {"id": task.id, "meta": {**task.meta, **other_data}}


def _build_task(document: Document, list_name: str, item_fields: Json) -> Json:
    task: Json = {} if document.id is None else {"id": document.id}
    task["data"] = {**document.meta, "text": document.text}
    if "text" in document.meta:
        task["meta"] = {"text": document.meta["text"]}
    if document.annotated:
        task[list_name] = [{"result": build_result(document), **item_fields}]
        if list_name == "annotations" and not document.has_relation_annotations:
            task.setdefault("meta", {})[_ENTITY_ONLY_KEY] = True
    return task


def _serialize_array(tasks: Iterable[Json]) -> Iterator[str]:
    yield "["
    for index, task in enumerate(tasks):
        yield ",\n" if index else "\n"
        yield escape_json_controls(to_json(task, inf_nan_mode="null").decode())
    yield "\n]\n"
