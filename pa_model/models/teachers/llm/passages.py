"""Cuts a document into the passages of single requests, and merges their predictions."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pa_model.document import Document, Entity, Relation
from pa_model.text.segmentation import Segmentation
from pa_model.text.sentences import Boundary
from pa_model.text.windows import cut_windows


class Passage(NamedTuple):
    start: int
    """Its character offset in the document."""
    document: Document
    """Its text. If the document is annotated, also the annotations that lie within it."""

    @property
    def end(self) -> int:
        return self.start + len(self.document.text)


def cut_passages(document: Document, max_words: int) -> list[Passage]:
    """Return overlapping passages that end between sentences where possible. None if blank."""
    text = Segmentation().split_text(document.text)
    windows = cut_windows(text.boundaries, max_words, Boundary.PARAGRAPH)
    ranges = (text.words.get_character_range(*window) for window in windows)
    return [Passage(start, _slice_document(document, start, end)) for start, end in ranges]


def merge_passages(
    document: Document, passages: Sequence[Passage], symmetric_labels: Collection[str]
) -> Document:
    """Return the predictions of consecutive `passages`, over the whole text of `document`.

    Each passage decides the entities up to the middle of its overlaps. An annotated `document`
    keeps its own entities.
    """
    shifted = [[_shift_entity(e, p.start) for e in p.document.entities] for p in passages]
    entities = list(document.entities)
    for index, candidates in enumerate([] if document.annotated else shifted):
        start = _find_overlap_middle(passages, index)
        end = _find_overlap_middle(passages, index + 1)
        entities += [entity for entity in candidates if start <= entity.start < end]
    index_by_span = {(e.start, e.end, e.label): index for index, e in enumerate(entities)}
    relations: dict[tuple[int, int, str | None], Relation] = {}
    for passage, candidates in zip(passages, shifted, strict=True):
        indices = [index_by_span.get((e.start, e.end, e.label)) for e in candidates]
        for relation in passage.document.relations:
            head, tail = indices[relation.head], indices[relation.tail]
            if head is not None and tail is not None:
                if relation.label in symmetric_labels:
                    head, tail = sorted((head, tail))
                relations[head, tail, relation.label] = relation.model_copy(
                    update={"head": head, "tail": tail}
                )
    return Document(text=document.text, entities=entities, relations=list(relations.values()))


def _find_overlap_middle(passages: Sequence[Passage], index: int) -> int:
    """Return the offset at which passage `index` takes over from the previous one."""
    if index == 0:
        return 0
    previous_end = passages[index - 1].end
    return (passages[index].start + previous_end) // 2 if index < len(passages) else previous_end


def _slice_document(document: Document, start: int, end: int) -> Document:
    text = document.text[start:end]
    if not document.annotated:
        return Document(text=text)
    inside = [i for i, e in enumerate(document.entities) if start <= e.start and e.end <= end]
    inside.sort(key=lambda index: document.entities[index].start)
    new_indices = {old: new for new, old in enumerate(inside)}
    relations = [
        Relation(head=new_indices[r.head], tail=new_indices[r.tail], label=r.label)
        for r in document.relations
        if r.head in new_indices and r.tail in new_indices
    ]
    entities = [_shift_entity(document.entities[index], -start) for index in inside]
    return Document(text=text, entities=entities, relations=relations)


def _shift_entity(entity: Entity, offset: int) -> Entity:
    return entity.model_copy(update={"start": entity.start + offset, "end": entity.end + offset})
