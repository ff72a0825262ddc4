"""Finds offsets for annotations that a corpus gives only as strings."""

import unicodedata
from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from functools import cached_property

from pa_model.document import UNTYPED_ENTITY, Triple
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.notes import quote_text
from pa_model.formats.offsets import is_on_word_boundaries

_Offsets = tuple[int, int]


def align_mentions(
    builder: DocumentBuilder, triples: Sequence[Triple], mentions: Sequence[tuple[str, str]] = ()
) -> None:
    """Add entities and relations to `builder` by searching its text for their strings.

    A whole word is preferred, and so is an occurrence outside any longer annotated string: "York"
    is not the one in "New York" if it also occurs alone.

    Args:
        builder: Holds the text, and receives the result.
        triples: The relations.
        mentions: The entities, as (string, label) in text order.
    """
    strings = [string for string, _ in mentions]
    strings += [string for triple in triples for string in (triple.head, triple.tail)]
    aligner = _Aligner(builder, strings)
    aligner.add_mentions(mentions)
    aligner.add_triples(triples)


class _Aligner:
    def __init__(self, builder: DocumentBuilder, strings: Iterable[str]) -> None:
        self._builder, self._notes, self._location = builder, builder.notes, builder.location
        occurrences = {string: self._find_occurrences(string) for string in dict.fromkeys(strings)}
        nested = _find_nested_spans({span for spans in occurrences.values() for span in spans})
        self._candidates = {
            string: [span for span in spans if span not in nested] or spans
            for string, spans in occurrences.items()
        }
        self._mentions: dict[str, list[_Offsets]] = {}
        self._used_spans: set[_Offsets] = set()

    def add_mentions(self, mentions: Sequence[tuple[str, str]]) -> None:
        """Align each mention with its next unused occurrence, wrapping around at the end."""
        cursor = 0
        for string, label in mentions:
            candidates = self._candidates[string]
            if not candidates:
                description = "entity that is not in its text"
                self._notes.add_omission(description, self._location, quote_text(string))
                continue
            first = bisect_left(candidates, (cursor, 0))
            rotated = (candidates[index] for index in range(first - len(candidates), first))
            span = next((span for span in rotated if span not in self._used_spans), candidates[0])
            cursor = span[1]
            insort(self._mentions.setdefault(string, []), span)
            self._add_entity(span, label)

    def add_triples(self, triples: Sequence[Triple]) -> None:
        """Align each triple with the closest pair of occurrences of its strings."""
        seen: set[Triple] = set()
        for triple in triples:
            if triple in seen:
                self._notes.add_repair("repeated triples merged", self._location, str(triple))
                continue
            seen.add(triple)
            heads, tails = self._get_candidates(triple.head), self._get_candidates(triple.tail)
            if heads and tails:
                head, tail = _find_closest_pair(heads, tails)
                self._builder.relations.append(RawRelation(head, tail, triple.label))
                spans = [head, tail]
            else:
                spans = (heads or tails)[:1]
                description = "triple whose string is not in its text, for scoring only"
                self._notes.add_warning(description, self._location, str(triple))
                self._builder.unplaced.append(triple)
            for span in spans:
                if span not in self._used_spans:
                    self._add_entity(span, UNTYPED_ENTITY)
        self._builder.entities.sort(key=lambda entity: (entity.start, entity.end))

    def _add_entity(self, span: _Offsets, label: str) -> None:
        self._used_spans.add(span)
        self._builder.entities.append(RawEntity(span, *span, label))

    def _get_candidates(self, string: str) -> list[_Offsets]:
        return self._mentions.get(string) or self._candidates[string]

    def _find_occurrences(self, string: str) -> list[_Offsets]:
        text, query = self._builder.text, string.strip()
        exact = _find_all(text, query)
        if whole_words := [span for span in exact if is_on_word_boundaries(text, *span)]:
            return whole_words
        normalized_text, source_offsets = self._normalized_text
        approximate = [
            (source_offsets[start], _skip_combining_marks(text, source_offsets[end - 1] + 1))
            for start, end in _find_all(normalized_text, _normalize_string(query))
        ]
        if whole_words := [span for span in approximate if is_on_word_boundaries(text, *span)]:
            description = "string found with other case, accents or spacing"
            detail = f"{quote_text(string)} as {quote_text(text[slice(*whole_words[0])])}"
        elif exact:
            description, detail = "string found only inside a longer word", quote_text(string)
        else:
            return []
        self._notes.add_repair(description, self._location, detail)
        return whole_words or exact

    @cached_property
    def _normalized_text(self) -> tuple[str, list[int]]:
        """The normalized text, and the source offset of each of its characters."""
        parts = [_normalize_string(character) for character in self._builder.text]
        return "".join(parts), [offset for offset, part in enumerate(parts) for _ in part]


def _normalize_string(string: str) -> str:
    decomposed = unicodedata.normalize("NFKD", string).casefold()
    return "".join(c for c in decomposed if not c.isspace() and not unicodedata.combining(c))


def _skip_combining_marks(text: str, offset: int) -> int:
    while offset < len(text) and unicodedata.combining(text[offset]):
        offset += 1
    return offset


def _find_all(text: str, string: str) -> list[_Offsets]:
    spans = []
    start = text.find(string) if string else -1
    while start >= 0:
        spans.append((start, start + len(string)))
        start = text.find(string, start + 1)
    return spans


def _find_nested_spans(spans: set[_Offsets]) -> set[_Offsets]:
    nested, max_end = set(), -1
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        if span[1] <= max_end:
            nested.add(span)
        max_end = max(max_end, span[1])
    return nested


def _find_closest_pair(heads: list[_Offsets], tails: list[_Offsets]) -> tuple[_Offsets, _Offsets]:
    def compute_cost(pair: tuple[_Offsets, _Offsets]) -> tuple[bool, int]:
        gap = max(pair[0][0], pair[1][0]) - min(pair[0][1], pair[1][1])
        return gap < 0, gap

    pairs = []
    for head in heads:
        index = bisect_left(tails, head)
        pairs += [(head, tail) for tail in tails[max(index - 2, 0) : index + 2]]
    return min(pairs, key=compute_cost)
