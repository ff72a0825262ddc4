"""Converts annotated documents into training examples: windows with word spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pa_model.document import Document
from pa_model.text.segmentation import Segmentation, SplitText, WordSpan
from pa_model.text.sentences import Boundary
from pa_model.text.windows import NO_WINDOW, Window, cut_windows, find_best_windows

DEFAULT_WINDOW_SIZE = 128
MAX_LAYERS = 4
"""The maximum number of entities that cover one word."""

UNTYPED_RELATION = ""
"""The internal label of relations in data where no relation has a label."""


class SpanRelation(NamedTuple):
    """A relation between two spans, by index. Without a label, its pair is masked in the loss."""

    head: int
    tail: int
    label: str | None


@dataclass(frozen=True)
class Example:
    """One window of an annotated document."""

    tokens: list[str]
    boundaries: list[int]
    spans: list[WordSpan]
    relations: list[SpanRelation]
    has_relation_annotations: bool = True
    """If false, all pairs are masked in the loss."""
    masked_words: list[int] = field(default_factory=list)
    """The indices of words whose tags are unknown."""
    seed: int = 0
    """Seeds the negative sampling, so that it is the same on any worker."""


def assign_layers(spans: Iterable[WordSpan]) -> list[list[WordSpan]]:
    """Assign spans, longest first, to at most `MAX_LAYERS` layers without overlaps."""
    layers: list[list[WordSpan]] = [[] for _ in range(MAX_LAYERS)]
    covered_words: list[set[int]] = [set() for _ in layers]
    for span in sorted(set(spans), key=lambda span: (span.start - span.end, span)):
        for layer, words in zip(layers, covered_words, strict=True):
            if words.isdisjoint(range(span.start, span.end)):
                words.update(range(span.start, span.end))
                layer.append(span)
                break
    return [layer for layer in layers if layer]


def make_examples(
    documents: Sequence[Document],
    segmentation: Segmentation,
    window_size: int = DEFAULT_WINDOW_SIZE,
    symmetric_labels: Collection[str] = (),
) -> list[list[Example]]:
    """Return the examples of each document."""
    is_untyped = all(r.label is None for document in documents for r in document.relations)
    return [
        _make_document_examples(
            document,
            _list_relations(document, is_untyped, symmetric_labels),
            segmentation,
            window_size,
        )
        for document in documents
    ]


def count_reachable_relations(document: Document) -> int:
    """Return how many of the relations a model with default settings can represent exactly."""
    text = Segmentation().split_text(document.text)
    windows = cut_windows(text.boundaries, DEFAULT_WINDOW_SIZE, Boundary.PARAGRAPH)
    spans = [text.get_span(entity) for entity in document.entities]
    taggable = {span for layer in assign_layers(filter(None, spans)) for span in layer}
    exact = {
        index: span
        for index, (entity, span) in enumerate(zip(document.entities, spans, strict=True))
        if span
        and span in taggable
        and text.words.get_character_range(span.start, span.end) == (entity.start, entity.end)
    }
    ranges = [
        (min(head.start, tail.start), max(head.end, tail.end))
        for relation in document.relations
        if (head := exact.get(relation.head)) and (tail := exact.get(relation.tail))
    ]
    if not ranges:
        return 0
    return int((find_best_windows(np.array(windows), *np.array(ranges).T) != NO_WINDOW).sum())


def _list_relations(
    document: Document, is_untyped: bool, symmetric_labels: Collection[str]
) -> list[SpanRelation]:
    labeled = [(r, UNTYPED_RELATION if is_untyped else r.label) for r in document.relations]
    labeled += [(relation, None) for relation in document.disputed_relations]
    relations = [SpanRelation(r.head, r.tail, label) for r, label in labeled]
    return relations + [
        SpanRelation(r.tail, r.head, label) for r, label in labeled if r.label in symmetric_labels
    ]


def _make_document_examples(
    document: Document,
    relations: Sequence[SpanRelation],
    segmentation: Segmentation,
    window_size: int,
) -> list[Example]:
    text = segmentation.split_text(document.text)
    spans = [text.get_span(entity) for entity in document.entities]
    boundaries = _remove_false_boundaries(text, spans, relations, segmentation)
    windows = cut_windows(boundaries, window_size, segmentation.max_window_boundary)
    outgoing: list[list[SpanRelation]] = [[] for _ in spans]
    for relation in relations:
        outgoing[relation.head].append(relation)
    disputed_spans = map(text.get_span, document.disputed_entities)
    masked_words = _collect_words(disputed_spans) - _collect_words(spans)

    examples = []
    for (start, end), members in zip(windows, _group_by_window(windows, spans), strict=True):
        # An entity that a window truncates is still no negative example.
        clipped = {
            index: WordSpan(max(span.start, start) - start, min(span.end, end) - start, span.label)
            for index, span in members.items()
        }
        indices = {span: index for index, span in enumerate(sorted(set(clipped.values())))}
        window_relations = dict.fromkeys(
            SpanRelation(indices[clipped[head]], indices[clipped[tail]], label)
            for index in clipped
            for head, tail, label in outgoing[index]
            if tail in clipped
        )
        examples.append(
            Example(
                text.tokens[start:end],
                [Boundary.NONE, *boundaries[start + 1 : end]],
                list(indices),
                list(window_relations),
                document.has_relation_annotations,
                [word - start for word in range(start, end) if word in masked_words],
            )
        )
    return examples


def _remove_false_boundaries(
    text: SplitText,
    spans: Sequence[WordSpan | None],
    relations: Sequence[SpanRelation],
    segmentation: Segmentation,
) -> list[int]:
    """Lower each boundary that an annotation crosses to the level that the model may cross."""
    ranges = [(s.start + 1, s.end, segmentation.max_entity_boundary) for s in spans if s]
    for relation in relations:
        if (head := spans[relation.head]) and (tail := spans[relation.tail]):
            first, second = sorted((head.start, tail.start))
            ranges.append((first + 1, second + 1, segmentation.max_relation_boundary))
    boundaries = list(text.boundaries)
    for start, end, limit in ranges:
        boundaries[start:end] = [min(boundary, limit) for boundary in boundaries[start:end]]
    return boundaries


def _collect_words(spans: Iterable[WordSpan | None]) -> set[int]:
    return {word for span in spans if span for word in range(span.start, span.end)}


def _group_by_window(
    windows: Sequence[Window], spans: Sequence[WordSpan | None]
) -> list[dict[int, WordSpan]]:
    """Return for each window the spans that overlap it, by their index."""
    members: list[dict[int, WordSpan]] = [{} for _ in windows]
    starts, ends = [window.start for window in windows], [window.end for window in windows]
    for index, span in enumerate(spans):
        if span:
            for window in range(bisect_right(ends, span.start), bisect_left(starts, span.end)):
                members[window][index] = span
    return members
