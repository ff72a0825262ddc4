"""Records with a list of tokens and a list of tags, as Hugging Face's NER data sets have."""

from typing import Any

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema
from pa_model.formats.tags import is_iob_sequence
from pa_model.formats.tokens import TokenizedText

_TOKEN_FIELDS = ("tokens", "words", "token", "sentence", "text")
_TAG_FIELDS = ("ner_tags", "ner", "ner_labels", "tags", "labels", "label", "tag")
_SYNTAX_FIELDS = ("chunk_tags", "chunks", "pos_tags")


class _TaggedSentence(RecordSchema):
    format_name = "tokens with tags"

    id: int | str | None = None
    tokens: list[str]
    tags: list[str]


class TaggedTokensReader(RecordReader):
    def matches_record(self, fields: Json) -> bool:
        if "entities" in fields or "spans" in fields:
            return False
        return _find_token_field(fields) is not None and _find_tag_field(fields) is not None

    def parse_record(self, record: Record) -> Document:
        location, fields = record.location, dict(record.fields)
        token_field = _find_token_field(fields) or "tokens"
        tag_field = _find_tag_field(fields) or "tags"
        tokens, tags = fields.pop(token_field, None), fields.pop(tag_field, None)
        if self.context.ignore_annotations:
            tags = []
        elif isinstance(tags, list) and any(isinstance(tag, int) for tag in tags):
            raise InputError(
                f"{location}: these are tokens with tags, but {tag_field!r} has class numbers "
                "without their names. Replace each by its tag, such as B-ORG, or use the data "
                "set's Parquet file, which stores the names."
            )
        known_fields = {"id": fields.pop("id", None), "tokens": tokens, "tags": tags}
        sentence = _TaggedSentence.parse_fields(known_fields, location)
        tokenized = TokenizedText(sentence.tokens, location)
        if self.context.ignore_annotations:
            return Document(id=sentence.id, text=tokenized.text, meta=fields)
        entities = tokenized.build_tagged_entities(sentence.tags)
        builder = DocumentBuilder(
            tokenized.text, location, self.notes, entities, has_relation_annotations=False
        )
        return builder.build_document(id=sentence.id, meta=fields)


def _find_token_field(fields: Json) -> str | None:
    for name in _TOKEN_FIELDS:
        if type(value := fields.get(name)) is list and _has_scalars(value):
            return name
    return None


def _find_tag_field(fields: Json) -> str | None:
    """Return the conventionally named field of tags, else one with IOB tags, else None."""
    lists = {name: value for name, value in fields.items() if isinstance(value, list)}
    token_count = len(lists.get(_find_token_field(fields) or "", ()))
    named = (
        name
        for name in _TAG_FIELDS
        if name in lists
        and _has_scalars(lists[name])
        # A list of another length under a generic name is a sentence's classes.
        and (name == "ner_tags" or len(lists[name]) == token_count or is_iob_sequence(lists[name]))
    )
    unnamed = (
        n for n, value in lists.items() if n not in _SYNTAX_FIELDS and is_iob_sequence(value)
    )
    return next(named, None) or next(unnamed, None)


def _has_scalars(values: list[Any]) -> bool:
    return not values or isinstance(values[0], str | int)
