"""Triple lists, the format of NYT24 and WebNLG: strings without offsets or entity types."""

from pa_model.document import Document, Triple
from pa_model.formats.alignment import align_mentions
from pa_model.formats.builder import DocumentBuilder
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema


class _TripleListSentence(RecordSchema):
    id: int | str | None = None
    text: str
    triple_list: list[tuple[str, str, str]]


class TripleListReader(RecordReader):
    def matches_record(self, fields: Json) -> bool:
        return "triple_list" in fields

    def parse_record(self, record: Record) -> Document:
        sentence = _TripleListSentence.parse_fields(record.fields, record.location)
        triples = [
            Triple(head=head, label=label, tail=tail) for head, label, tail in sentence.triple_list
        ]
        builder = DocumentBuilder(sentence.text, record.location, self.notes)
        align_mentions(builder, triples)
        return builder.build_document(id=sentence.id, meta=sentence.extra_fields)
