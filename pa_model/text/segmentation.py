"""How a model splits text, which it learns from its training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from pa_model.document import Document, Entity
from pa_model.text.normalization import detach_punctuation, normalize_tokens
from pa_model.text.sentences import Boundary, find_boundaries, is_abbreviation
from pa_model.text.words import Words, split_words

MAX_SPLITTER_ERROR_RATE = 0.015
"""Up to this fraction of annotations may cross a boundary that is then regarded as false."""
MAX_ABBREVIATION_LENGTH = 6


class TokenFormat(StrEnum):
    """The form of the tokens that a model was trained on."""

    NORMALIZED = "normalized_2"
    NORMALIZED_1 = "normalized"
    """Without the rules for citation marks, and for scripts that have no spaces or no case."""
    RAW = "raw"
    """Format version 1, trained on typed text."""
    DETACHED = "detached"
    """Format version 1, trained on tokenized text."""

    @property
    def is_normalized(self) -> bool:
        return self in (TokenFormat.NORMALIZED, TokenFormat.NORMALIZED_1)


class WordSpan(NamedTuple):
    """An entity as a range of words, end exclusive."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class SplitText:
    words: Words
    tokens: list[str]
    """The encoder's input, one token for each word."""
    boundaries: list[int]
    """The `Boundary` before each word."""

    def get_span(self, entity: Entity) -> WordSpan | None:
        """Return the words that `entity` overlaps, or None if it is whitespace."""
        start, end = self.words.get_word_range(entity.start, entity.end)
        return WordSpan(start, end, entity.label) if start < end else None


class Segmentation(BaseModel):
    """The token format, and the boundaries that entities and relations may cross."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    token_format: TokenFormat = TokenFormat.NORMALIZED
    abbreviations: list[str] = []
    """The words that precede a period inside a training entity, in lower case."""
    max_entity_boundary: Boundary = Boundary.NONE
    max_relation_boundary: Boundary = Boundary.NONE
    max_sentence_distance: int | None = 0
    """The maximum number of boundaries between related entities. None if format version 1
    did not record it."""

    @property
    def max_window_boundary(self) -> Boundary:
        return max(self.max_entity_boundary, self.max_relation_boundary)

    @cached_property
    def _abbreviation_set(self) -> frozenset[str]:
        return frozenset(self.abbreviations)

    def split_text(self, text: str) -> SplitText:
        words = split_words(text, self.token_format.is_normalized)
        abbreviations = self._abbreviation_set
        legacy_rules = self.token_format is not TokenFormat.NORMALIZED
        boundaries = find_boundaries(text, words, abbreviations, legacy_rules)
        match self.token_format:
            case TokenFormat.NORMALIZED | TokenFormat.NORMALIZED_1:
                tokens = normalize_tokens(words.tokens, boundaries, abbreviations, legacy_rules)
            case TokenFormat.DETACHED:
                tokens = detach_punctuation(words.tokens)
            case TokenFormat.RAW:
                tokens = words.tokens
        return SplitText(words, tokens, boundaries)


def fit_segmentation(
    documents: Sequence[Document], previous: Segmentation | None = None
) -> Segmentation:
    """Return the segmentation under which the annotations of `documents` can be predicted.

    A warm start passes `previous`, and keeps what that model learned from other documents.
    """
    previous = previous or Segmentation()
    if previous.max_sentence_distance is None:
        previous = Segmentation(token_format=previous.token_format)
    abbreviations = sorted({*previous.abbreviations, *_find_abbreviations(documents)})
    splitter = Segmentation(token_format=previous.token_format, abbreviations=abbreviations)
    inside_entities: list[list[int]] = []
    between_entities: list[list[int]] = []
    for document in documents:
        text = splitter.split_text(document.text)
        spans = [text.get_span(entity) for entity in document.entities]
        inside_entities += [text.boundaries[s.start + 1 : s.end] for s in spans if s]
        for relation in document.relations:
            if (head := spans[relation.head]) and (tail := spans[relation.tail]):
                first, second = sorted((head.start, tail.start))
                between_entities.append([b for b in text.boundaries[first + 1 : second + 1] if b])
    relation_boundary = _find_max_boundary(between_entities)
    distance = max(map(len, between_entities)) if relation_boundary else 0
    return Segmentation(
        token_format=previous.token_format,
        abbreviations=abbreviations,
        max_entity_boundary=max(previous.max_entity_boundary, _find_max_boundary(inside_entities)),
        max_relation_boundary=max(previous.max_relation_boundary, relation_boundary),
        max_sentence_distance=max(previous.max_sentence_distance or 0, distance),
    )


def _find_abbreviations(documents: Sequence[Document]) -> set[str]:
    abbreviations = set()
    for document in documents:
        for entity in document.entities:
            mention = document.text[entity.start : entity.end]
            words = [t.lstrip(" ") for t in split_words(mention).tokens] if "." in mention else []
            # A final period may be an annotator's slip, so only an inner one counts.
            abbreviations |= {
                word.lower()
                for word, following in pairwise(words[:-1])
                if following == "." and word.istitle() and len(word) <= MAX_ABBREVIATION_LENGTH
            }
    return {word for word in abbreviations if not is_abbreviation(word)}


def _find_max_boundary(crossed_boundaries: Sequence[Sequence[int]]) -> Boundary:
    """Return the highest boundary that more annotations cross than splitter errors explain."""
    maxima = sorted((max(crossed, default=0) for crossed in crossed_boundaries), reverse=True)
    return Boundary(maxima[int(MAX_SPLITTER_ERROR_RATE * len(maxima))] if maxima else 0)
