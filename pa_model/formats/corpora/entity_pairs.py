"""TACRED's and OpenNRE's records: a sentence, one pair of entities, and that pair's relation."""

import re

from pa_model.document import UNTYPED_ENTITY, Document
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.records import Json, Record, RecordReader, RecordSchema
from pa_model.formats.tokens import TokenizedText

_NO_RELATION_LABELS = ("no_relation", "NA", "None", "Other")
_DIRECTED_LABEL = re.compile(r"(?P<label>.+)\((?P<head>e[12]),e[12]\)")  # As SemEval-2010 has.
_HEAD_KEY, _TAIL_KEY = "head", "tail"


class _TacredExample(RecordSchema):
    format_name = "TACRED"

    id: int | str | None = None
    token: list[str]
    subj_start: int
    subj_end: int
    subj_type: str = UNTYPED_ENTITY
    obj_start: int
    obj_end: int
    obj_type: str = UNTYPED_ENTITY
    relation: str | None = None


class _OpenNreEntity(RecordSchema):
    pos: tuple[int, int]
    name: str = ""
    type: str = UNTYPED_ENTITY


class _OpenNreExample(RecordSchema):
    format_name = "OpenNRE"

    id: int | str | None = None
    token: list[str] | None = None
    text: str = ""
    h: _OpenNreEntity
    t: _OpenNreEntity
    relation: str | None = None


class TacredReader(RecordReader):
    def matches_record(self, fields: Json) -> bool:
        return "subj_start" in fields

    def parse_record(self, record: Record) -> Document:
        example = _TacredExample.parse_fields(record.fields, record.location)
        tokenized = TokenizedText(example.token, record.location)
        arguments = (
            (_HEAD_KEY, example.subj_start, example.subj_end, example.subj_type),
            (_TAIL_KEY, example.obj_start, example.obj_end, example.obj_type),
        )
        entities = [tokenized.build_entity(*argument, inclusive=True) for argument in arguments]
        builder = DocumentBuilder(tokenized.text, record.location, self.notes, entities)
        _add_relation(builder, example.relation)
        meta = {n: v for n, v in example.extra_fields.items() if not n.startswith("stanford_")}
        return builder.build_document(id=example.id, meta=meta)


class OpenNreReader(RecordReader):
    """Positions count tokens if the record has `token`, and characters otherwise."""

    def matches_record(self, fields: Json) -> bool:
        return "h" in fields and isinstance(fields.get("t"), dict)

    def parse_record(self, record: Record) -> Document:
        location = record.location
        example = _OpenNreExample.parse_fields(record.fields, location)
        tokenized = TokenizedText(example.token, location) if example.token else None
        builder = DocumentBuilder(
            tokenized.text if tokenized else example.text, location, self.notes
        )
        units = example.token or example.text
        for key, entity in ((_HEAD_KEY, example.h), (_TAIL_KEY, example.t)):
            start, end = entity.pos
            name = "".join(entity.name.split())
            if name and "".join(units[start:end]) != name == "".join(units[start : end + 1]):
                self.notes.add_repair("end counted inclusively", location, f"{start}-{end}")
                end += 1
            build_entity = tokenized.build_entity if tokenized else RawEntity
            builder.entities.append(build_entity(key, start, end, entity.type))
        _add_relation(builder, example.relation)
        return builder.build_document(id=example.id, meta=example.extra_fields)


def _add_relation(builder: DocumentBuilder, label: str | None) -> None:
    builder.has_relation_annotations = label is not None
    if label is None or label in _NO_RELATION_LABELS:
        return
    directed = _DIRECTED_LABEL.fullmatch(label)
    if directed and directed["head"] == "e2":
        builder.relations.append(RawRelation(_TAIL_KEY, _HEAD_KEY, directed["label"]))
    else:
        label = directed["label"] if directed else label
        builder.relations.append(RawRelation(_HEAD_KEY, _TAIL_KEY, label))
