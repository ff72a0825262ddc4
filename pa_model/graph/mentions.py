"""Collects what a graph needs from a stream of documents.

The tables are flat integer arrays, because a million mentions as objects take gigabytes.
"""

import sys
from array import array
from collections import defaultdict

from pa_model.document import UNTYPED_ENTITY, Document
from pa_model.graph.names.definitions import find_definitions
from pa_model.graph.sentences import SentenceIndex
from pa_model.provenance import (
    SOURCE_FILE,
    SOURCE_ID,
    SOURCE_ROW,
    SOURCE_SHEET,
    SourceLocation,
    locate_offset,
)

UNLABELED_RELATION = "related_to"
ABSENT = -1


class MentionTable:
    """Entity and relation mentions in columns. Each row's id is its index."""

    def __init__(self) -> None:
        self.source_names: list[str] = []
        self.spellings: dict[str, dict[str, int]] = defaultdict(dict)
        """For each entity label, the id of each distinct string."""
        self.spelling_texts: list[str] = []
        self.spelling_labels: list[str] = []
        self.definitions: set[tuple[int, int]] = set()
        """The spelling ids of each name and the second name that a text gives it."""
        self.relation_label_ids: dict[str, int] = {}

        self.entity_spellings, self.entity_sources = array("i"), array("i")
        self.entity_starts, self.entity_ends = array("q"), array("q")
        self.entity_sentences = array("i")
        """`ABSENT` if the entity is in no relation, or has no offsets."""

        self.sentence_texts: list[str] = []
        self.sentence_starts = array("q")
        self.sentence_pages: list[int | None] = []

        self.relation_heads, self.relation_tails = array("i"), array("i")
        self.relation_labels, self.relation_scores = array("i"), array("d")

        self.document_count = 0
        self.has_relation_annotations = False
        self._source_ids: dict[str, int] = {}

    def add_document(self, document: Document) -> None:
        self.document_count += 1
        self.has_relation_annotations |= document.has_relation_annotations
        if not document.entities and not document.unplaced:
            return
        location = locate_offset(document, 0)
        source = self._add_source(document, location)
        first_id, text = len(self.entity_spellings), document.text
        for entity in document.entities:
            start, end = location.offset + entity.start, location.offset + entity.end
            self._add_entity(text[entity.start : entity.end], entity.label, source, start, end)
        for first, second in find_definitions(document):
            spellings = self.entity_spellings
            self.definitions.add((spellings[first_id + first], spellings[first_id + second]))
        if document.relations:
            self._add_sentences(document, first_id, location)
        for relation in document.relations:
            head, tail = first_id + relation.head, first_id + relation.tail
            self._add_relation(head, tail, relation.label, relation.score)
        for triple in document.unplaced:
            head = self._add_entity(triple.head, UNTYPED_ENTITY, source, ABSENT, ABSENT)
            tail = self._add_entity(triple.tail, UNTYPED_ENTITY, source, ABSENT, ABSENT)
            self._add_relation(head, tail, triple.label, None)

    def _add_source(self, document: Document, location: SourceLocation) -> int:
        name = location.source or f"document {self.document_count}"
        source, meta = len(self.source_names), document.meta
        # Passages share a source. Equal ids do not, since each input file may count from 1.
        if SOURCE_FILE in meta or SOURCE_ID in meta:
            if SOURCE_ROW in meta:
                name = f"{name}, {meta.get(SOURCE_SHEET, 'sheet')}, row {meta[SOURCE_ROW]}"
            source = self._source_ids.setdefault(name, source)
        if source == len(self.source_names):
            self.source_names.append(name)
        return source

    def _add_entity(self, text: str, label: str, source: int, start: int, end: int) -> int:
        spelling = self.spellings[label].get(text)
        if spelling is None:
            spelling = self._add_spelling(" ".join(text.split()) or text, label)
        self.entity_spellings.append(spelling)
        self.entity_sources.append(source)
        self.entity_starts.append(start)
        self.entity_ends.append(end)
        self.entity_sentences.append(ABSENT)
        return len(self.entity_spellings) - 1

    def _add_spelling(self, text: str, label: str) -> int:
        spelling = self.spellings[label].setdefault(text, len(self.spelling_texts))
        if spelling == len(self.spelling_texts):
            self.spelling_texts.append(text)
            self.spelling_labels.append(sys.intern(label))
        return spelling

    def _add_relation(self, head: int, tail: int, label: str | None, score: float | None) -> None:
        label_ids = self.relation_label_ids
        self.relation_heads.append(head)
        self.relation_tails.append(tail)
        self.relation_labels.append(
            label_ids.setdefault(label or UNLABELED_RELATION, len(label_ids))
        )
        self.relation_scores.append(1 if score is None else score)

    def _add_sentences(self, document: Document, first_id: int, location: SourceLocation) -> None:
        sentences = SentenceIndex(document.text)
        ids_by_span: dict[tuple[int, int], int] = {}
        for index in {index for r in document.relations for index in (r.head, r.tail)}:
            entity = document.entities[index]
            start, end = span = sentences.find_span(entity)
            if span not in ids_by_span:
                ids_by_span[span] = len(self.sentence_texts)
                self.sentence_texts.append(document.text[start:end])
                self.sentence_starts.append(location.offset + start)
                self.sentence_pages.append(location.page and locate_offset(document, start).page)
            self.entity_sentences[first_id + index] = ids_by_span[span]
