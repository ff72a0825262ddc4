"""DyGIE's JSON Lines, the format of SciERC and of preprocessed ACE.

Token indices count from the start of the document, and ends are inclusive.
"""

from itertools import chain

from pa_model.document import UNTYPED_ENTITY, Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawRelation
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema
from pa_model.formats.tokens import TokenizedText

_Span = tuple[int, int, str]


class _DygieDocument(RecordSchema):
    format_name = "DyGIE"

    doc_key: int | str | None = None
    sentences: list[list[str]]
    ner: list[list[_Span]] | None = None
    relations: list[list[tuple[int, int, int, int, str]]] | None = None
    events: list[list[list[tuple[int, str] | _Span]]] | None = None


class DygieReader(RecordReader):
    annotation_fields = ("ner", "relations", "events")

    def matches_record(self, fields: Json) -> bool:
        return "sentences" in fields and ("doc_key" in fields or "ner" in fields)

    def parse_record(self, record: Record) -> Document:
        location = record.location
        parsed = _DygieDocument.parse_fields(record.fields, location)
        tokenized = TokenizedText(list(chain.from_iterable(parsed.sentences)), location)
        meta = {n: v for n, v in parsed.extra_fields.items() if not n.startswith("predicted_")}
        if len(meta) < len(parsed.extra_fields):
            self.notes.add_omission("DyGIE's predicted annotations", location)
        has_relations = parsed.relations is not None or parsed.events is not None
        if parsed.ner is None and not has_relations:
            return Document(id=parsed.doc_key, text=tokenized.text, meta=meta)
        builder = DocumentBuilder(
            tokenized.text, location, self.notes, has_relation_annotations=has_relations
        )
        key_by_range: dict[tuple[int, int], _Span] = {}

        def add_entity(start: int, end: int, label: str) -> _Span:
            key = (start, end, label)
            builder.entities.append(tokenized.build_entity(key, *key, inclusive=True))
            key_by_range.setdefault((start, end), key)
            return key

        def resolve_key(start: int, end: int) -> _Span:
            return key_by_range.get((start, end)) or add_entity(start, end, UNTYPED_ENTITY)

        for span in chain.from_iterable(parsed.ner or []):
            add_entity(*span)
        for relation in chain.from_iterable(parsed.relations or []):
            head, tail = resolve_key(*relation[:2]), resolve_key(*relation[2:4])
            builder.relations.append(RawRelation(head, tail, relation[4]))
        for event in chain.from_iterable(parsed.events or []):
            # The trigger is [index, type], and each argument is [start, end, role].
            spans = [(item[0], item[0], item[1]) if len(item) == 2 else item for item in event]
            if not spans:
                raise InputError(f"{location}: a DyGIE event has no trigger. Remove it.")
            trigger = add_entity(*spans[0])
            builder.relations += [
                RawRelation(trigger, resolve_key(start, end), role)
                for start, end, role in spans[1:]
            ]
        return builder.build_document(id=parsed.doc_key, meta=meta)
