"""GLiNER's training JSON: tokens, with entities as inclusive ranges of tokens."""

from pa_model.document import Document
from pa_model.formats.builder import DocumentBuilder, RawRelation
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema
from pa_model.formats.tokens import TokenizedText


class _GlinerExample(RecordSchema):
    format_name = "GLiNER"

    id: int | str | None = None
    tokenized_text: list[str]
    ner: list[tuple[int, int, str]] | None = None
    relations: list[tuple[int, int, str]] | None = None
    """The head's and the tail's index in `ner`, and the label."""


class GlinerReader(RecordReader):
    annotation_fields = ("ner", "relations")

    def matches_record(self, fields: Json) -> bool:
        return "tokenized_text" in fields and ("ner" in fields or "text" not in fields)

    def parse_record(self, record: Record) -> Document:
        example = _GlinerExample.parse_fields(record.fields, record.location)
        tokenized = TokenizedText(example.tokenized_text, record.location)
        if example.ner is None and not example.relations:
            return Document(id=example.id, text=tokenized.text, meta=example.extra_fields)
        builder = DocumentBuilder(
            tokenized.text,
            record.location,
            self.notes,
            entities=[
                tokenized.build_entity(index, *span, inclusive=True)
                for index, span in enumerate(example.ner or [])
            ],
            relations=[RawRelation(*relation) for relation in example.relations or []],
            has_relation_annotations=example.relations is not None,
        )
        return builder.build_document(id=example.id, meta=example.extra_fields)
