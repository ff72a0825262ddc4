"""SpERT's JSON: tokens, with entities as ranges of tokens.

Other tools use the same field names with character offsets into a `text` field.
"""

from collections import Counter
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.offsets import is_on_word_boundaries, matches_stored_text
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema
from pa_model.formats.tokens import TokenizedText


class _OffsetUnit(Enum):
    TOKEN = auto()
    CHARACTER = auto()
    AMBIGUOUS = auto()


class _SpertEntity(RecordSchema):
    type: str
    start: int
    end: int
    text: str | None = None


class _SpertRelation(RecordSchema):
    type: str
    head: int
    tail: int


class _SpertSentence(RecordSchema):
    orig_id: int | str | None = None
    tokens: list[str]
    entities: list[_SpertEntity] | None = None
    relations: list[_SpertRelation] | None = None


class SpertReader(RecordReader):
    annotation_fields = ("entities", "relations")

    def matches_record(self, fields: Json) -> bool:
        match fields:
            case {"tokens": list(), "entities": [{"type": _}, *_]}:
                return True
        return "tokens" in fields and "text" not in fields

    def parse_record(self, record: Record) -> Document:
        sentence = _SpertSentence.parse_fields(record.fields, record.location)
        meta = dict(sentence.extra_fields)
        unit = self._offset_unit if isinstance(meta.get("text"), str) else _OffsetUnit.TOKEN
        if unit is _OffsetUnit.AMBIGUOUS and sentence.entities:
            raise InputError(
                f"{record.location}: start and end could count tokens or characters. Pass --format "
                'spert for tokens; for characters, rename each entity\'s "type" to "label".'
            )
        text = meta.pop("text") if unit is _OffsetUnit.CHARACTER else " ".join(sentence.tokens)
        if sentence.entities is None and not sentence.relations:
            return Document(id=sentence.orig_id, text=text, meta=meta)
        if unit is _OffsetUnit.CHARACTER:
            entities = [
                RawEntity(index, entity.start, entity.end, entity.type, entity.text)
                for index, entity in enumerate(sentence.entities or [])
            ]
        else:
            tokenized = TokenizedText(sentence.tokens, record.location)
            entities = [
                tokenized.build_entity(index, entity.start, entity.end, entity.type)
                for index, entity in enumerate(sentence.entities or [])
            ]
        builder = DocumentBuilder(
            text,
            record.location,
            self.notes,
            entities=entities,
            relations=[RawRelation(r.head, r.tail, r.type) for r in sentence.relations or []],
            has_relation_annotations=sentence.relations is not None,
        )
        return builder.build_document(id=sentence.orig_id, meta=meta)

    @cached_property
    def _offset_unit(self) -> _OffsetUnit:
        """The unit that fits more of the sampled entities, among records with text and tokens."""
        votes: Counter[_OffsetUnit] = Counter()
        for location, fields in self.sample:
            if self.context.format is None and isinstance(text := fields.get("text"), str):
                with suppress(InputError):  # It is reported when it is read.
                    sentence = _SpertSentence.parse_fields(fields, location)
                    entities = sentence.entities or []
                    votes.update(_infer_unit(e, text, sentence.tokens) for e in entities)
        if votes[_OffsetUnit.CHARACTER] > votes[_OffsetUnit.TOKEN]:
            return _OffsetUnit.CHARACTER
        is_ambiguous = votes[_OffsetUnit.AMBIGUOUS] and not votes[_OffsetUnit.TOKEN]
        return _OffsetUnit.AMBIGUOUS if is_ambiguous else _OffsetUnit.TOKEN


def _infer_unit(entity: _SpertEntity, text: str, tokens: list[str]) -> _OffsetUnit:
    start, end = entity.start, entity.end
    token_text = " ".join(tokens[start:end])
    if end > len(tokens):
        return _OffsetUnit.CHARACTER
    if matches_stored_text(text, start, end, token_text):  # Both units select the same string.
        return _OffsetUnit.TOKEN
    if entity.text:
        is_match = matches_stored_text(text, start, end, entity.text)
        return _OffsetUnit.CHARACTER if is_match else _OffsetUnit.TOKEN
    return _OffsetUnit.AMBIGUOUS if is_on_word_boundaries(text, start, end) else _OffsetUnit.TOKEN
