"""Describes an entity or a relation for a reader who does not have the document."""

from collections.abc import Collection, Iterable

from pydantic import BaseModel, ConfigDict

from pa_model.document import Document, Entity, Relation
from pa_model.evaluation.matching import EntityKey, RelationKey, index_entities, index_relations
from pa_model.schema import LabelKind

CONTEXT_LENGTH = 60
"""About how many characters a passage has on each side of a mention."""
MAX_MENTION_LENGTH = 120
_MAX_WORD_LENGTH = 15

type ItemKey = EntityKey | RelationKey


class Item(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: LabelKind
    label: str | None
    mentions: tuple[str, ...]
    """The entity's text, or the texts of the relation's head and tail."""
    spans: tuple[tuple[int, int], ...]
    """The offsets of each mention in the document."""


class Segment(BaseModel):
    """A part of a passage. The texts of a passage's segments are displayed without separators."""

    model_config = ConfigDict(frozen=True)

    text: str
    is_mention: bool = False


def index_items(
    document: Document, symmetric: Collection[str] = ()
) -> dict[ItemKey, Entity | Relation]:
    """Return the entities, and the relations that have offsets, by their strict keys."""
    items: dict[ItemKey, Entity | Relation] = {}
    items.update(index_entities(document).items())
    relations = index_relations(document, "strict", symmetric).items()
    items.update((key, item) for key, item in relations if isinstance(item, Relation))
    return items


def get_kind(key: ItemKey) -> LabelKind:
    return "relation" if isinstance(key, RelationKey) else "entity"


def get_spans(key: ItemKey) -> tuple[tuple[int, int], ...]:
    entities = (key.head, key.tail) if isinstance(key, RelationKey) else (key,)
    return tuple((entity.start, entity.end) for entity in entities)


def build_item(text: str, key: ItemKey) -> Item:
    spans = get_spans(key)
    mentions = tuple(
        _abbreviate_range(text, start, end, MAX_MENTION_LENGTH) for start, end in spans
    )
    return Item(kind=get_kind(key), label=key.label, mentions=mentions, spans=spans)


def build_passage(text: str, keys: Iterable[ItemKey]) -> tuple[Segment, ...]:
    """Return the mentions of `keys` with their context. An ellipsis marks each omission."""
    spans: list[tuple[int, int]] = []
    for start, end in sorted(span for key in keys for span in get_spans(key)):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    offset = _find_word_start(text, spans[0][0] - CONTEXT_LENGTH)
    parts = ["…" * (offset > 0) + text[offset : spans[0][0]]]
    for index, (start, end) in enumerate(spans):
        if index:
            parts.append(_abbreviate_range(text, offset, start, 2 * CONTEXT_LENGTH))
        parts.append(_abbreviate_range(text, start, end, MAX_MENTION_LENGTH))
        offset = end
    end = _find_word_end(text, offset + CONTEXT_LENGTH)
    parts.append(text[offset:end] + "…" * (end < len(text)))
    return tuple(Segment(text=p, is_mention=i % 2 == 1) for i, p in enumerate(parts) if p)


def describe_item(item: Item) -> str:
    """Return `Oswald → Kill → Kennedy` or `Oswald (Peop)`, as plain text."""
    if item.kind == "entity":
        return f"{item.mentions[0]} ({item.label})"
    head, tail = item.mentions
    return f"{head} → {item.label or '?'} → {tail}"


def _abbreviate_range(text: str, start: int, end: int, max_length: int) -> str:
    if end - start <= max_length:
        return text[start:end]
    left_end = _find_word_end(text, start + max_length // 2 - _MAX_WORD_LENGTH)
    right_start = _find_word_start(text, end - max_length // 2 + _MAX_WORD_LENGTH)
    return f"{text[start:left_end]} … {text[right_start:end]}"


def _find_word_start(text: str, offset: int) -> int:
    """Move `offset` left to a word boundary, unless the word is long or the script has none."""
    offset = max(0, offset)
    candidates = range(offset, offset - _MAX_WORD_LENGTH, -1)
    return next((i for i in candidates if i == 0 or text[i - 1].isspace()), offset)


def _find_word_end(text: str, offset: int) -> int:
    candidates = range(offset, offset + _MAX_WORD_LENGTH)
    return next((i for i in candidates if i >= len(text) or text[i].isspace()), offset)
