"""DocRED's JSON: tokenized sentences, entities as lists of mentions, and relations of entities."""

from bisect import bisect_right
from itertools import accumulate, chain

from pydantic import Field

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawEntity
from pa_model.formats.corpora.concepts import ConceptIndex
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema
from pa_model.formats.tokens import TokenizedText


class _DocredMention(RecordSchema):
    sent_id: int
    pos: tuple[int, int]
    type: str | None = None


class _DocredRelation(RecordSchema):
    h: int
    t: int
    r: str
    evidence: list[int] = Field(default_factory=list)


class _DocredDocument(RecordSchema):
    format_name = "DocRED"

    title: str | None = None
    sents: list[list[str]]
    vertices: list[list[_DocredMention]] = Field(alias="vertexSet", default_factory=list)
    labels: list[_DocredRelation] | None = None


class DocredReader(RecordReader):
    annotation_fields = ("vertexSet", "labels")

    def matches_record(self, fields: Json) -> bool:
        return "vertexSet" in fields

    def parse_record(self, record: Record) -> Document:
        location = record.location
        parsed = _DocredDocument.parse_fields(record.fields, location)
        tokenized = TokenizedText(list(chain.from_iterable(parsed.sents)), location)
        builder = DocumentBuilder(tokenized.text, location, self.notes)
        builder.has_relation_annotations = parsed.labels is not None
        concepts = ConceptIndex(builder)
        first_tokens = list(accumulate(map(len, parsed.sents), initial=0))
        for vertex_index, mentions in enumerate(parsed.vertices):
            for mention in mentions:
                _check_mention(mention, parsed.sents, location)
                start, end = (first_tokens[mention.sent_id] + index for index in mention.pos)
                entity = tokenized.build_entity(None, start, end, mention.type)
                concepts.add_mention(entity, [vertex_index])
        sentence_ends = list(accumulate(sum(len(t) + 1 for t in tokens) for tokens in parsed.sents))
        for relation in parsed.labels or []:
            for index in (relation.h, relation.t):
                if not 0 <= index < len(parsed.vertices):
                    raise InputError(
                        f"{location}: a DocRED relation points to entity {index}, but vertexSet "
                        f"has {len(parsed.vertices)}. Let h and t index it from 0."
                    )

            def is_evidence(entity: RawEntity, evidence: list[int] = relation.evidence) -> bool:
                return bisect_right(sentence_ends, entity.start) in evidence

            concepts.add_relation(relation.h, relation.t, relation.r, is_evidence)
        concepts.mask_other_pairs()
        return builder.build_document(id=parsed.title, meta=parsed.extra_fields)


def _check_mention(mention: _DocredMention, sentences: list[list[str]], location: str) -> None:
    start, end = mention.pos
    has_sentence = 0 <= mention.sent_id < len(sentences)
    if not (has_sentence and 0 <= start < end <= len(sentences[mention.sent_id])):
        raise InputError(
            f"{location}: the DocRED mention {start}-{end} is outside sentence {mention.sent_id}. "
            "Count sentences and each one's tokens from 0, end exclusive."
        )
