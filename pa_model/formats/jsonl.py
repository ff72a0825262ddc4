"""arcloop's own JSON Lines. Its reader also accepts any record that has only a text."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from pa_model.document import Document, Entity, Triple
from pa_model.errors import InputError
from pa_model.escaping import escape_json_controls
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.label_studio.tasks import reject_flattened_export
from pa_model.formats.records import Json, Meta, Record, RecordReader, RecordSchema, is_nested_list
from pa_model.formats.text_fields import (
    find_text_field,
    is_conventional_name,
    rename_text_field,
    warn_if_inferred,
)
from pa_model.formats.unknown_annotations import UNKNOWN_ANNOTATIONS_WARNING, describe_annotations


class _JsonlEntity(RecordSchema):
    start: int
    end: int
    label: str | None
    text: str | None = None
    score: float | None = None


class _JsonlRelation(RecordSchema):
    head: int
    tail: int
    label: str | None
    score: float | None = None


class _JsonlDocument(RecordSchema):
    id: int | str | None = None
    text: str
    entities: list[_JsonlEntity] | None = None
    relations: list[_JsonlRelation] | None = None
    unplaced: list[Triple] | None = None
    disputed_entities: list[_JsonlEntity] | None = None
    disputed_relations: list[_JsonlRelation] | None = None
    uncertainty: float | None = None
    meta: Meta = Field(default_factory=dict)


class JsonlReader(RecordReader):
    annotation_fields = ("entities", "relations", "unplaced", "disputed_relations")
    _first_text_field: str | None = None

    def matches_record(self, fields: Json) -> bool:
        return True

    def parse_record(self, record: Record) -> Document:
        location = record.location
        reject_flattened_export(record.fields, location)
        fields = rename_text_field(record.fields, self._find_consistent_text_field(record))
        parsed = _JsonlDocument.parse_fields(fields, location)
        common_fields: Json = {
            "id": parsed.id,
            "uncertainty": parsed.uncertainty,
            "meta": {**parsed.extra_fields, **parsed.meta},
        }
        if parsed.entities is None and not parsed.relations and not parsed.unplaced:
            self._warn_of_unknown_annotations(parsed, location)
            return Document(text=parsed.text, **common_fields)
        self._check_entity_references(parsed, location)
        builder = DocumentBuilder(
            parsed.text,
            location,
            self.notes,
            entities=_convert_entities(parsed.entities),
            relations=_convert_relations(parsed.relations),
            disputed_relations=_convert_relations(parsed.disputed_relations),
            unplaced=parsed.unplaced or [],
            has_relation_annotations=parsed.relations is not None,
        )
        disputed_entities = self._build_disputed_entities(parsed, location)
        return builder.build_document(
            keep_entity_text=True, disputed_entities=disputed_entities, **common_fields
        )

    def _find_consistent_text_field(self, record: Record) -> str:
        name, first_name = find_text_field(record, self.context), self._first_text_field
        if first_name is None:
            self._first_text_field = name
            warn_if_inferred(name, record.location, self.context)
        elif name != first_name and not all(map(is_conventional_name, (name, first_name))):
            raise InputError(
                f"{record.location}: its text seems to be in {name!r}, but the first record's in "
                f"{first_name!r}. Give every record its text in the same field."
            )
        return name

    def _build_disputed_entities(self, parsed: _JsonlDocument, location: str) -> list[Entity]:
        if not parsed.disputed_entities:
            return []
        entities = _convert_entities(parsed.disputed_entities)
        builder = DocumentBuilder(parsed.text, location, self.notes, entities)
        return builder.build_document().entities

    def _check_entity_references(self, parsed: _JsonlDocument, location: str) -> None:
        entities, relations = parsed.entities or [], parsed.relations or []
        if relations and any(e.extra_fields.get("id", i) != i for i, e in enumerate(entities)):
            raise InputError(
                f"{location}: its entities have ids, so head and tail could be ids or indices. "
                "Remove the ids, and let head and tail index the entities from 0."
            )
        # An error, not an omission: if the indices are shifted, those in range are wrong too.
        for index in (index for relation in relations for index in (relation.head, relation.tail)):
            if not 0 <= index < len(entities):
                raise InputError(
                    f"{location}: a relation points to entity {index}, but there are "
                    f"{len(entities)}. Let head and tail index the entities from 0."
                )
        if names := {name for item in (*entities, *relations) for name in item.extra_fields}:
            description = "unknown fields of entities or relations"
            self.notes.add_omission(description, location, ", ".join(sorted(names)))

    def _warn_of_unknown_annotations(self, parsed: _JsonlDocument, location: str) -> None:
        for name, value in parsed.extra_fields.items():
            if is_nested_list(value) and not describe_annotations(name, value):
                self.notes.add_warning(UNKNOWN_ANNOTATIONS_WARNING, location, name)


def serialize_documents(documents: Iterable[Document]) -> Iterator[str]:
    return (escape_json_controls(document.to_json()) + "\n" for document in documents)


def _convert_entities(entities: list[_JsonlEntity] | None) -> list[RawEntity]:
    return [
        RawEntity(index, entity.start, entity.end, entity.label, entity.text, entity.score)
        for index, entity in enumerate(entities or [])
    ]


def _convert_relations(relations: list[_JsonlRelation] | None) -> list[RawRelation]:
    return [RawRelation(r.head, r.tail, r.label, r.score) for r in relations or []]
