"""Prepares the words around a relation for shading by their attention weights."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pa_model.document import Document, Entity, Relation


class ShadedWord(NamedTuple):
    text: str
    following_text: str
    """What separates it from the next word."""
    weight: float
    role: Literal["head", "tail"] | None


def shade_words(
    document: Document, relation: Relation, words: Sequence[Entity]
) -> list[ShadedWord]:
    """Return `words`, which are in text order, each with its part in `relation`."""
    head, tail = document.entities[relation.head], document.entities[relation.tail]

    def find_role(word: Entity) -> Literal["head", "tail"] | None:
        if head.start < word.end and word.start < head.end:
            return "head"
        return "tail" if tail.start < word.end and word.start < tail.end else None

    next_starts = [word.start for word in words[1:]] + [0]
    return [
        ShadedWord(
            document.text[word.start : word.end],
            document.text[word.end : next_start],
            word.score or 0.0,
            find_role(word),
        )
        for word, next_start in zip(words, next_starts, strict=False)
    ]
