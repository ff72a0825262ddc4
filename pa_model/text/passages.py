"""Splits a long document into passages that an annotator can read on one screen."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any

from pa_model.document import Document, Entity, Relation
from pa_model.provenance import build_passage_meta
from pa_model.text.sentences import Boundary, find_boundaries
from pa_model.text.words import split_words

DEFAULT_MAX_PASSAGE_LENGTH = 2_000

_SENTENCE_TERMINATORS = frozenset(".!?。！？\"'”’)")
# How good a split is, from the worst. A paragraph without a terminator may be a heading.
_INSIDE_TOKEN, _AT_SPACE, _AT_LINE_BREAK, _AFTER_HEADING, _AFTER_SENTENCE, _AFTER_PARAGRAPH = range(
    6
)


def split_passages(
    document: Document,
    max_length: int = DEFAULT_MAX_PASSAGE_LENGTH,
    existing_texts: Iterable[str] = (),
) -> list[Document]:
    """Return the passages of `document`, each with its provenance in `meta`.

    A passage ends at a paragraph, else at a sentence, else at a word. No entity or relation is
    split, so a passage exceeds `max_length` where an annotation does.

    Args:
        document: Returned as the only passage if it has at most `max_length` characters.
        max_length: In characters. Passages have about half of it.
        existing_texts: Passages of an earlier version of the document. Those that it still has
            are passages again, so an edit changes only its own passage.
    """
    text = document.text
    if len(text) <= max_length or text.isspace():
        return [document]
    splits = _find_splits(document)
    offsets = sorted(splits)
    existing = _find_existing_passages(text, splits, existing_texts)
    starts = []
    for start, end in pairwise(sorted({offsets[0], len(text), *existing, *existing.values()})):
        starts.append(start)
        while existing.get(start) != end and end - starts[-1] > max_length:
            split = _select_split(splits, offsets, starts[-1], end, max_length)
            if split >= end:
                break
            starts.append(split)
    return list(_build_passages(document, starts))


def _find_splits(document: Document) -> dict[int, int]:
    """Return the quality of each offset at which a passage can start, and the end of the text."""
    text = document.text
    words = split_words(text)
    splits = {}
    for start, previous_end, boundary in zip(
        words.starts[1:], words.ends, find_boundaries(text, words)[1:], strict=False
    ):
        if boundary == Boundary.PARAGRAPH:
            has_terminator = text[previous_end - 1] in _SENTENCE_TERMINATORS
            splits[start] = _AFTER_PARAGRAPH if has_terminator else _AFTER_HEADING
        elif boundary == Boundary.SENTENCE:
            splits[start] = _AFTER_SENTENCE
        elif start == previous_end:
            splits[start] = _INSIDE_TOKEN
        else:
            splits[start] = _AT_LINE_BREAK if "\n" in text[previous_end:start] else _AT_SPACE
    depth_changes = [0] * (len(text) + 1)
    for start, end in _list_annotated_ranges(document):
        depth_changes[start + 1] += 1
        depth_changes[end] -= 1
    depths = list(accumulate(depth_changes))
    edges = dict.fromkeys((0, len(text)), _AFTER_PARAGRAPH)
    return {offset: quality for offset, quality in splits.items() if not depths[offset]} | edges


def _list_annotated_ranges(document: Document) -> Iterator[tuple[int, int]]:
    for entity in (*document.entities, *document.disputed_entities):
        yield entity.start, entity.end
    for relation in (*document.relations, *document.disputed_relations):
        head, tail = document.entities[relation.head], document.entities[relation.tail]
        yield min(head.start, tail.start), max(head.end, tail.end)


def _find_existing_passages(
    text: str, splits: dict[int, int], existing_texts: Iterable[str]
) -> dict[int, int]:
    """Return the start of each existing passage, and where the text after it starts."""
    ranges, position = {}, 0
    for passage in existing_texts:
        # They are usually in order, which makes the search linear.
        start = text.find(passage, position)
        start = text.find(passage) if start < 0 else start
        end = start + len(passage)
        while end < len(text) and text[end].isspace():
            end += 1
        if start < end and min(splits.get(start, 0), splits.get(end, 0)) > _INSIDE_TOKEN:
            ranges[start] = position = end
    disjoint, position = {}, 0
    for start, end in sorted(ranges.items()):
        if start >= position:
            disjoint[start] = position = end
    return disjoint


def _select_split(
    splits: dict[int, int], offsets: list[int], start: int, end: int, max_length: int
) -> int:
    """Return the best end for the passage at `start`, avoiding a fragment on either side."""
    min_length = max_length // 8
    first = bisect_right(offsets, start + min_length)
    last = bisect_right(offsets, min(start + max_length, end - min_length))
    return max(
        offsets[first:last] or offsets[first : first + 1],
        key=lambda offset: (splits[offset], -abs(offset - start - max_length / 2)),
    )


def _build_passages(document: Document, starts: list[int]) -> Iterator[Document]:
    fields: list[dict[str, list[Any]]] = [
        {"entities": [], "relations": [], "disputed_entities": [], "disputed_relations": []}
        for _ in starts
    ]

    def add_entity(entity: Entity, field: str) -> tuple[int, int]:
        index = bisect_right(starts, entity.start) - 1
        update = {"start": entity.start - starts[index], "end": entity.end - starts[index]}
        fields[index][field].append(entity.model_copy(update=update))
        return index, len(fields[index][field]) - 1

    def add_relation(relation: Relation, field: str) -> None:
        (index, head), (_, tail) = positions[relation.head], positions[relation.tail]
        fields[index][field].append(relation.model_copy(update={"head": head, "tail": tail}))

    positions = [add_entity(entity, "entities") for entity in document.entities]
    for entity in document.disputed_entities:
        add_entity(entity, "disputed_entities")
    for field in ("relations", "disputed_relations"):
        for relation in getattr(document, field):
            add_relation(relation, field)
    fields[0]["unplaced"] = document.unplaced
    for (start, end), own in zip(pairwise([*starts, len(document.text)]), fields, strict=True):
        entity_ends = (entity.end for entity in (*own["entities"], *own["disputed_entities"]))
        length = max([len(document.text[start:end].rstrip()), *entity_ends])
        if not document.annotated:
            del own["entities"]
        if not document.has_relation_annotations:
            del own["relations"]
        if length:
            yield Document(
                id=None if document.id is None else f"{document.id}#{start}",
                text=document.text[start : start + length],
                meta=build_passage_meta(document, start, start + length),
                **own,
            )
