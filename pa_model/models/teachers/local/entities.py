"""Proposes entities from the checkpoint's spans, and learns the project's span conventions."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from pa_model.document import Document, Entity
from pa_model.labels import LabelSet
from pa_model.models.teachers.local.checkpoints import (
    EntailmentScorer,
    EntityRecognizer,
    TypedSpan,
)
from pa_model.models.teachers.local.classifier import Classifier, Features
from pa_model.models.teachers.local.label_matching import describe_entity_label, match_types
from pa_model.models.teachers.local.patterns import PATTERN_TYPES, find_pattern_spans
from pa_model.models.teachers.local.sentences import Sentence
from pa_model.text.sentences import is_abbreviation

MAX_EXTENSION_WORDS = 4
_CONFIDENCE_WEIGHT = 0.55
_FUNCTION_WORDS = frozenset(["the", "a", "an", "of", "and", "for", "in", "at", "on", "to", "but"])


class Variant(StrEnum):
    """How a candidate's boundaries differ from the checkpoint's."""

    EXACT = "exact"
    TITLE = "title"
    """With the capitalized words before it: "President Kennedy"."""
    SUFFIX = "suffix"
    """With the capitalized words after it."""
    ARTICLE = "article"
    """With or without a leading "the", whichever the checkpoint did not choose."""
    JOINED = "joined"
    """With the next span, across one word or mark: "Niles, Ohio"."""


class Candidate(NamedTuple):
    sentence: Sentence
    entity: Entity
    features: dict[Hashable, float]


class EntityFinder:
    def __init__(
        self, labels: LabelSet, recognizer: EntityRecognizer, entailment: EntailmentScorer
    ) -> None:
        self._labels, self._recognizer, self._entailment = labels, recognizer, entailment
        types = recognizer.types | PATTERN_TYPES
        self.matched_types = {
            name: match_types(name, label, types) for name, label in labels.entities.items()
        }

    def fit_classifier(
        self, documents: Sequence[Document], sentences: Sequence[Sentence]
    ) -> Classifier:
        gold = [{(e.start, e.end, e.label) for e in d.entities} for d in documents]
        disputed = [{(e.start, e.end) for e in d.disputed_entities} for d in documents]
        examples: list[tuple[Features, bool]] = [
            (features, (entity.start, entity.end, entity.label) in gold[sentence.document_index])
            for sentence, entity, features in self.list_candidates(sentences)
            if (entity.start, entity.end) not in disputed[sentence.document_index]
        ]
        return Classifier(_get_prior, examples)

    def list_candidates(self, sentences: Sequence[Sentence]) -> list[Candidate]:
        found = self._recognizer.find_spans([sentence.tokens for sentence in sentences])
        spans = [_repair_spans(s, spans) for s, spans in zip(sentences, found, strict=True)]
        shares = self._compare_labels(sentences, spans)
        return [
            self._make_candidate(sentence, span, variant, start, end, label, shares)
            for sentence, sentence_spans in zip(sentences, spans, strict=True)
            for span, variant, start, end in _list_variants(sentence, sentence_spans)
            for label in self._labels.entities
        ]

    def _make_candidate(
        self,
        sentence: Sentence,
        span: TypedSpan,
        variant: Variant,
        start: int,
        end: int,
        label: str,
        shares: Mapping[tuple[str, str, str], float],
    ) -> Candidate:
        is_matched = span.type in self.matched_types[label]
        mention = sentence.join_tokens(span.start, span.end)
        confidence = min(span.confidence, 0.999)
        before = sentence.join_tokens(span.start - 1, span.start).lower()
        after = sentence.join_tokens(span.end, span.end + 1).lower()
        features: dict[Hashable, float] = {
            ("bias", variant is Variant.EXACT, is_matched): 1,
            ("type", variant, span.type, label): 1.5,
            ("confidence", variant is Variant.EXACT and is_matched): (
                log(confidence / (1 - confidence)) - 3
            )
            / 2,
            ("share",): shares.get((_get_text(sentence), mention, label), 0),
            ("mention", variant, mention, label): 1,
            ("before", variant, before, span.type, label): 1,
            ("after", variant, after, span.type, label): 1,
            ("last", variant, sentence.join_tokens(end - 1, end), label): 1,
        }
        first, last = sentence.words.get_character_range(start, end)
        return Candidate(sentence, Entity(start=first, end=last, label=label), features)

    def _compare_labels(
        self, sentences: Sequence[Sentence], spans: Sequence[Sequence[TypedSpan]]
    ) -> dict[tuple[str, str, str], float]:
        """Where labels share a type, as City and Country do, return each one's log probability."""
        groups = []
        for sentence, sentence_spans in zip(sentences, spans, strict=True):
            for span in sentence_spans:
                names = [name for name, types in self.matched_types.items() if span.type in types]
                mention = sentence.join_tokens(span.start, span.end)
                if len(names) > 1:
                    groups.append([(_get_text(sentence), mention, name) for name in names])
        pairs = [
            (text, f"{mention} is {describe_entity_label(name, self._labels.entities[name])}.")
            for group in groups
            for text, mention, name in group
        ]
        log_odds = iter(self._entailment.score_hypotheses(pairs))
        shares: dict[tuple[str, str, str], float] = {}
        for group in groups:
            values = np.array([next(log_odds) for _ in group])
            shares.update(zip(group, (values - np.logaddexp.reduce(values)).tolist(), strict=True))
        return shares


def _get_prior(feature: Hashable) -> float:
    match feature:
        case ("bias", is_exact, True):
            return 1.0 if is_exact else -1.5
        case ("bias", _, False):
            return -3.5
        case ("confidence", True):
            return _CONFIDENCE_WEIGHT
        case ("share",):
            return 1.0
    return 0.0


def _get_text(sentence: Sentence) -> str:
    return sentence.join_tokens(0, len(sentence.words.tokens))


def _repair_spans(sentence: Sentence, spans: Sequence[TypedSpan]) -> list[TypedSpan]:
    """Mend the checkpoint's boundaries at punctuation, and add the patterns' spans."""
    tokens = sentence.words.tokens
    repaired: list[TypedSpan] = []
    for start, end, type_name, confidence in spans:
        if repaired and repaired[-1].type == type_name:
            gap = tokens[repaired[-1].end : start + 1]
            if len(gap) <= 2 and " " not in "".join(gap):  # As in "Bin-Nun" and "U.S."
                previous = repaired.pop()
                start, confidence = previous.start, min(confidence, previous.confidence)
        repaired.append(TypedSpan(start, end, type_name, confidence))
    result = find_pattern_spans(tokens)
    covered = {word for span in result for word in range(span.start, span.end)}
    for span in repaired:
        start, end = span.start, span.end
        while start < end and not tokens[start][-1].isalnum():
            start += 1
        while start < end and (
            tokens[end - 1].strip() in _FUNCTION_WORDS or tokens[end - 1].strip() in "-,.'\"(/"
        ):
            end -= 1
        if start < end and not covered.issuperset(range(start, end)):
            following = tokens[end].strip() if end < len(tokens) else ""
            end += following == "." and is_abbreviation(tokens[end - 1])
            result.append(span._replace(start=start, end=end))
    return sorted(result)


def _list_variants(
    sentence: Sentence, spans: Sequence[TypedSpan]
) -> Iterator[tuple[TypedSpan, Variant, int, int]]:
    words = [token.strip() for token in sentence.words.tokens]
    covered = {word for span in spans for word in range(span.start, span.end)}

    def count_extension(indices: range) -> int:
        count = 0
        for index in indices[:MAX_EXTENSION_WORDS]:
            word = words[index]
            is_name = word[0].isupper() and word.lower() not in _FUNCTION_WORDS
            is_period = word == "." and index > 0 and is_abbreviation(words[index - 1])
            if index in covered or not (is_name or is_period):
                break
            count += 1
        return count

    for span in spans:
        start, end = span.start, span.end
        yield span, Variant.EXACT, start, end
        if span.type in PATTERN_TYPES:
            continue
        if (count := count_extension(range(start - 1, -1, -1))) and words[start - count] != ".":
            yield span, Variant.TITLE, start - count, end
        if count := count_extension(range(end, len(words))):
            yield span, Variant.SUFFIX, start, end + count
        if words[start].lower() == "the" and start + 1 < end:
            yield span, Variant.ARTICLE, start + 1, end
        elif start and words[start - 1].lower() == "the":
            yield span, Variant.ARTICLE, start - 1, end
    for first, second in pairwise(spans):
        if second.start - first.end <= 1 and first.type == second.type:
            yield first, Variant.JOINED, first.start, second.end
