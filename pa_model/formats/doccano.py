"""doccano's JSON Lines, from relation projects and from plain sequence labeling."""

import re
from functools import cached_property

from pydantic import AliasChoices, Field

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.notes import quote_text
from pa_model.formats.offsets import (
    OffsetMapping,
    build_utf16_mapping,
    is_on_word_boundaries,
    splits_word,
)
from pa_model.formats.records import Json, Meta, Record, RecordReader, RecordSchema
from pa_model.formats.text_fields import find_text_field, rename_text_field

_SPAN_LIST_FIELDS = ("label", "labels", "entities")
_TOKEN = re.compile(r"\w+|\S")


class _DoccanoEntity(RecordSchema):
    id: str | None = None
    start_offset: int
    end_offset: int
    label: str


class _DoccanoRelation(RecordSchema):
    from_id: str
    to_id: str
    type: str | None


class _DoccanoExample(RecordSchema):
    id: int | str | None = None
    text: str
    entities: list[_DoccanoEntity] = Field(default_factory=list)
    relations: list[_DoccanoRelation] | None = None
    label: list[tuple[int, int, str]] = Field(
        default_factory=list, validation_alias=AliasChoices("label", "labels")
    )
    meta: Meta = Field(default_factory=dict)


class DoccanoReader(RecordReader):
    annotation_fields = (*_SPAN_LIST_FIELDS, "relations")
    _has_parsed_record = False

    def matches_record(self, fields: Json) -> bool:
        # An empty `labels` means "no entities" only if other records list spans and not classes.
        is_empty = not fields.get("entities") and [] in (fields.get("label"), fields.get("labels"))
        return _has_annotations(fields) or (
            is_empty and (self._has_parsed_record or self._sample_has_annotations)
        )

    def parse_record(self, record: Record) -> Document:
        self._has_parsed_record = True
        example = self._parse_example(record)
        if example.label and self.context.format is None and self._has_token_indices:
            start, end, _ = example.label[0]
            raise InputError(
                f"{record.location}: the spans seem to count tokens, not characters: {start}-{end} "
                f"would be {quote_text(example.text[start:end])}. Convert them to character "
                "offsets, or pass --format doccano if that is what they are."
            )
        entities = [
            RawEntity(e.id, e.start_offset, e.end_offset, e.label) for e in example.entities
        ]
        entities += [RawEntity(None, *span) for span in example.label]
        builder = DocumentBuilder(
            example.text,
            record.location,
            self.notes,
            entities=entities,
            relations=[RawRelation(r.from_id, r.to_id, r.type) for r in example.relations or []],
            has_relation_annotations=example.relations is not None,
            offset_mapping=_infer_utf16_mapping(example.text, entities),
        )
        return builder.build_document(id=example.id, meta=example.extra_fields | example.meta)

    def _parse_example(self, record: Record) -> _DoccanoExample:
        fields = record.fields
        # Some versions of doccano export the text as "data".
        uses_data = "text" not in fields and "data" in fields and not self.context.text_field
        name = "data" if uses_data else find_text_field(record, self.context)
        match fields:
            case {"entities": [list(), *_] as spans}:
                fields = {**fields, "entities": [], "label": spans}
        return _DoccanoExample.parse_fields(rename_text_field(fields, name), record.location)

    @cached_property
    def _sample_has_annotations(self) -> bool:
        return any(_has_annotations(record.fields) for record in self.sample)

    @cached_property
    def _has_token_indices(self) -> bool:
        """Whether no sampled span ends past its text's token count, and most split a word."""
        misaligned = []
        for record in self.sample:
            try:
                example = self._parse_example(record)
            except InputError:
                continue  # It is reported when it is read.
            token_count = len(_TOKEN.findall(example.text))
            for start, end, _ in example.label:
                if end > token_count:
                    return False
                misaligned.append(not is_on_word_boundaries(example.text, start, end))
        return 2 * sum(misaligned) >= len(misaligned) > 0


def _has_annotations(fields: Json) -> bool:
    match fields:
        case {"entities": [{"start_offset": _}, *_]} | {"relations": [{"from_id": _}, *_]}:
            return True
        case {"entities": [[_, _, _], *_]}:
            return True
        case {"entities": [_, *_]}:
            return False
        case {"label": [[_, _, _], *_]} | {"labels": [[_, _, _], *_]}:
            return "annotation_id" not in fields
    return False


def _infer_utf16_mapping(text: str, entities: list[RawEntity]) -> OffsetMapping | None:
    """Return the UTF-16 mapping, unless code points fit the word boundaries better.

    doccano's editor counts UTF-16 units, but it exports imported spans unchanged.
    """
    if max(text, default="") <= "\uffff":
        return None

    def score_boundaries(start: int, end: int) -> int:
        if not 0 <= start < end <= len(text):
            return -len(entities) * 2
        return sum(
            not splits_word(text, boundary) and not text[inner_offset].isspace()
            for boundary, inner_offset in ((start, start), (end, end - 1))
        )

    mapping = build_utf16_mapping(text)
    offsets = mapping.code_points
    utf16_score = sum(
        score_boundaries(offsets.get(entity.start, -1), offsets.get(entity.end, -1))
        for entity in entities
    )
    code_point_score = sum(score_boundaries(entity.start, entity.end) for entity in entities)
    return mapping if utf16_score >= code_point_score else None
