"""Finds the terms of the label file, and the strings that annotators have marked before."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from pa_model.document import Document, Entity
from pa_model.labels import LabelSet
from pa_model.models.teachers.spans import select_disjoint_entities
from pa_model.models.teachers.teacher import Teacher
from pa_model.text.words import split_words

LISTED_TERM_SCORE = 0.9
LISTED_TERM_WEIGHT = 3.0
"""The number of annotated occurrences that a listed term is worth."""
ANNOTATED_TERM_SCORE = 0.45
"""The prior of an annotated string. One confirmation lifts it above 0.5; one miss cancels that."""
MIN_SCORE = 0.35
LIKELY_SCORE = 0.5
MAX_CASE_SENSITIVE_LENGTH = 4
"""A term up to this length must match in case, so that "US" and "May" find no "us" or "may"."""

Term = tuple[str, ...]


class Dictionary:
    """Scores a term by the fraction of its occurrences that annotators gave each label."""

    def __init__(self, labels: LabelSet, annotations: Sequence[Document]) -> None:
        listed = {
            (_make_term(term), name)
            for name, label in labels.entities.items()
            for term in label.terms
        }
        counts = Counter(
            (_make_term(document.text[entity.start : entity.end]), entity.label)
            for document in annotations
            for entity in document.entities
            if entity.label in labels.entities
        )
        terms = {term for term, _ in (*listed, *counts) if term}
        self._prefixes = {
            prefix for term in terms for prefix in accumulate((word.casefold(),) for word in term)
        }
        self._terms = terms
        occurrences = Counter(t for d in annotations for t in self._find_judged_terms(d))

        self._best_labels: dict[Term, tuple[float, str]] = {}
        for term, label in {*listed, *counts}:
            prior, weight = ANNOTATED_TERM_SCORE, 1.0
            if (term, label) in listed:
                prior, weight = LISTED_TERM_SCORE, LISTED_TERM_WEIGHT
            count = counts[term, label]
            score = (count + prior * weight) / (max(count, occurrences[term]) + weight)
            self._best_labels[term] = max((score, label), self._best_labels.get(term, (0, "")))
        self.entity_labels = {label for _, label in self._best_labels.values()}

    def find_entities(self, text: str) -> list[Entity]:
        """Return disjoint matches that reach `MIN_SCORE`. The longest likely one wins."""
        matches = [(start, end, *self._best_labels[t]) for start, end, t in self._find_terms(text)]
        matches.sort(key=lambda m: ((m[1] - m[0]) * (m[2] >= LIKELY_SCORE), m[2]), reverse=True)
        return select_disjoint_entities(
            Entity(start=start, end=end, label=label, score=score)
            for start, end, score, label in matches
            if score >= MIN_SCORE
        )

    def _find_terms(self, text: str) -> Iterator[tuple[int, int, Term]]:
        if not self._prefixes:
            return
        words = split_words(text)
        tokens = [token.lstrip(" ") for token in words.tokens]
        keys = tuple(map(str.casefold, tokens))
        for start in range(len(keys)):
            end = start + 1
            while end <= len(keys) and keys[start:end] in self._prefixes:
                found = _normalize_case(tokens[start:end])
                if found in self._terms:
                    yield *words.get_character_range(start, end), found
                end += 1

    def _find_judged_terms(self, document: Document) -> Iterator[Term]:
        disputed = {(entity.start, entity.end) for entity in document.disputed_entities}
        for start, end, term in self._find_terms(document.text):
            if (start, end) not in disputed:
                yield term


class DictionaryTeacher(Teacher):
    """Predicts entities only. It needs neither torch nor a download."""

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary(self.labels, self.annotations)

    @property
    def unsupported_labels(self) -> list[str]:
        known_labels = self._dictionary.entity_labels
        return [n for n in self.entity_labels if n not in known_labels] + self.relation_labels

    def _reset_learned_state(self) -> None:
        vars(self).pop("_dictionary", None)

    def _predict_documents(self, documents: Sequence[Document]) -> list[Document]:
        return [
            d
            if d.annotated
            else Document(text=d.text, entities=self._dictionary.find_entities(d.text))
            for d in documents
        ]


def _make_term(string: str) -> Term:
    return _normalize_case(token.lstrip(" ") for token in split_words(string).tokens)


def _normalize_case(words: Iterable[str]) -> Term:
    term = tuple(words)
    if sum(map(len, term)) <= MAX_CASE_SENSITIVE_LENGTH:
        return term
    return tuple(map(str.casefold, term))
