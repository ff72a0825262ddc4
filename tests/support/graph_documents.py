"""Builds annotated documents from inline markup."""

import re

from pa_model import Document, Entity, Relation

_ENTITY = re.compile(r"\{(?P<text>[^{}|]+)(?:\|(?P<label>[^{}]+))?\}")


def parse_markup(markup, *relations, **fields):
    """Return the document for "{Ada|P} left {Oslo}". A relation is (head, label, tail[, score])."""
    text, entities, position = "", [], 0
    for match in _ENTITY.finditer(markup):
        text += markup[position : match.start()]
        end = len(text) + len(match["text"])
        entities.append(Entity(start=len(text), end=end, label=match["label"] or "X"))
        text += match["text"]
        position = match.end()
    return Document(
        text=text + markup[position:],
        entities=entities,
        relations=[
            Relation(**dict(zip(("head", "label", "tail", "score"), values, strict=False)))
            for values in relations
        ],
        **fields,
    )
