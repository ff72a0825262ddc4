"""Hashes that identify texts and annotations. Saved models store them, so they never change."""

from hashlib import sha256

from pa_model.document import Document

_HASH_LENGTH = 16


def hash_text(text: str) -> str:
    """Return a hash that is equal for texts that differ only in case or whitespace."""
    normalized = " ".join(text.casefold().split())
    return sha256(normalized.encode()).hexdigest()[:_HASH_LENGTH]


def hash_annotation(document: Document) -> str:
    """Return a hash of the text, entities and relations, independent of their order."""
    spans = [(entity.start, entity.end, entity.label) for entity in document.entities]
    relations = [(spans[r.head], spans[r.tail], r.label or "") for r in document.relations]
    parts: list[object] = [document.text, sorted(spans), sorted(relations)]
    if document.disputed_entities or document.disputed_relations:
        parts += [
            sorted((e.start, e.end, e.label) for e in document.disputed_entities),
            sorted(
                (spans[r.head], spans[r.tail], r.label or "") for r in document.disputed_relations
            ),
        ]
    return hash_value(parts)


def hash_value(value: object) -> str:
    """Return a hash of the value's representation."""
    return sha256(ascii(value).encode()).hexdigest()[:_HASH_LENGTH]
