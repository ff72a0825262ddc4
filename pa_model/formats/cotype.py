"""CoType's JSON Lines, the format of NYT and Wiki-KBP: mentions without offsets."""

from pydantic import Field

from pa_model.document import Document, Triple
from pa_model.formats.alignment import align_mentions
from pa_model.formats.builder import DocumentBuilder
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema

_NO_RELATION = "None"


class _CotypeMention(RecordSchema):
    rank: int = Field(alias="start", default=0)
    """Its index among the sentence's mentions. Despite the stored name, it is not an offset."""
    text: str
    label: str


class _CotypeRelation(RecordSchema):
    head: str = Field(alias="em1Text")
    tail: str = Field(alias="em2Text")
    label: str


class _CotypeSentence(RecordSchema):
    text: str = Field(alias="sentText")
    mentions: list[_CotypeMention] = Field(alias="entityMentions", default_factory=list)
    relations: list[_CotypeRelation] = Field(alias="relationMentions")


class CotypeReader(RecordReader):
    def matches_record(self, fields: Json) -> bool:
        return "sentText" in fields

    def parse_record(self, record: Record) -> Document:
        sentence = _CotypeSentence.parse_fields(record.fields, record.location)
        mentions = sorted(sentence.mentions, key=lambda mention: mention.rank)
        triples = [
            Triple(head=relation.head, label=relation.label, tail=relation.tail)
            for relation in sentence.relations
            if relation.label != _NO_RELATION
        ]
        builder = DocumentBuilder(sentence.text, record.location, self.notes)
        align_mentions(builder, triples, [(mention.text, mention.label) for mention in mentions])
        return builder.build_document(meta=sentence.extra_fields)
