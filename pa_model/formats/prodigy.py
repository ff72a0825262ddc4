"""Prodigy's JSON Lines, from `rel.manual`, `ner.manual` and `spans.manual`."""

from pydantic import Field

from pa_model.document import UNTYPED_ENTITY, Document
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.records import Json, Meta, Record, RecordReader, RecordSchema
from pa_model.formats.text_fields import find_text_field, rename_text_field

_INTERNAL_FIELDS = {"tokens", "config"}
_CLASSIFICATION_VIEWS = ("classification", "choice", "text")


class _ProdigySpan(RecordSchema):
    start: int
    end: int
    label: str | None = None
    text: str | None = None


class _ProdigyRelation(RecordSchema):
    head_span: _ProdigySpan
    child_span: _ProdigySpan
    label: str | None = None


class _ProdigyTask(RecordSchema):
    id: int | str | None = None
    text: str
    spans: list[_ProdigySpan] | None = None
    relations: list[_ProdigyRelation] | None = None
    answer: str = "accept"
    meta: Meta = Field(default_factory=dict)


class ProdigyReader(RecordReader):
    annotation_fields = ("spans", "relations")

    def matches_record(self, fields: Json) -> bool:
        match fields:
            case {"relations": [{"head_span": _}, *_]}:
                return True
            case {"entities": _}:
                return False
            case {"spans": list()} | {"_input_hash": _, "answer": _}:
                return True
            case {"tokens": list(), "answer": "accept" | "reject" | "ignore"}:
                return True
        return False

    def parse_record(self, record: Record) -> Document | None:
        fields = rename_text_field(record.fields, find_text_field(record, self.context))
        task = _ProdigyTask.parse_fields(fields, record.location)
        meta = {
            name: value
            for name, value in task.extra_fields.items()
            if name not in _INTERNAL_FIELDS and not name.startswith("_")
        } | task.meta
        if task.answer != "accept" and not self.context.keep_unlabeled:
            self.notes.add_omission("task that was not accepted", record.location, task.answer)
            return None
        has_only_class = task.spans is None and fields.get("_view_id") in _CLASSIFICATION_VIEWS
        if task.answer != "accept" or has_only_class:
            return Document(id=task.id, text=task.text, meta=meta)
        return self._fill_builder(task, record.location).build_document(id=task.id, meta=meta)

    def _fill_builder(self, task: _ProdigyTask, location: str) -> DocumentBuilder:
        builder = DocumentBuilder(task.text, location, self.notes)
        builder.has_relation_annotations = task.relations is not None
        labels_by_offsets: dict[tuple[int, int], list[str | None]] = {}

        def add_entity(span: _ProdigySpan, label: str | None) -> None:
            labels_by_offsets.setdefault((span.start, span.end), []).append(label)
            key = (span.start, span.end, label)
            builder.entities.append(RawEntity(key, span.start, span.end, label, span.text))

        def resolve_key(span: _ProdigySpan) -> tuple[int, int, str | None]:
            # A relation may point to a single token that is not in `spans`.
            if (span.start, span.end) not in labels_by_offsets:
                add_entity(span, span.label or UNTYPED_ENTITY)
            labels = labels_by_offsets[span.start, span.end]
            return span.start, span.end, span.label if span.label in labels else labels[0]

        for span in task.spans or []:
            if span.extra_fields.get("answer", "accept") == "accept":
                add_entity(span, span.label)
            else:
                detail = f"{span.start}-{span.end}"
                self.notes.add_omission("span that was not accepted", location, detail)
        for relation in task.relations or []:
            head, tail = resolve_key(relation.head_span), resolve_key(relation.child_span)
            builder.relations.append(RawRelation(head, tail, relation.label))
        return builder
