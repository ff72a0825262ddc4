"""A fast path for records that need no repair, such as millions of arcloop's own predictions."""

from pydantic import ValidationError

from pa_model.document import Document
from pa_model.formats.records import Json

_COMMON_FIELDS = frozenset({"id", "text", "entities", "relations", "uncertainty", "meta"})


def parse_exact_record(fields: Json) -> Document | None:
    """Return the document if `JsonlReader` would return `fields` as they are, else None."""
    if not fields.get("entities") or not fields.keys() <= _COMMON_FIELDS:
        return None
    try:
        document = Document.model_validate(fields, strict=True)
    except ValidationError:
        return None
    text, spans = document.text, set()
    for entity in document.entities:
        mention, label = text[entity.start : entity.end], entity.label
        if mention != mention.strip() or label != label.strip():
            return None
        if entity.text is not None and entity.text != mention:
            return None
        spans.add((entity.start, entity.end, label))
    triples = {
        (r.head, r.tail, r.label)
        for r in document.relations
        if r.label and r.label == r.label.strip()
    }
    is_distinct = len(spans) == len(document.entities) and len(triples) == len(document.relations)
    return document if is_distinct else None
