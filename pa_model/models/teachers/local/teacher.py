"""Combines the checkpoints, the dictionary and what they learn from annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING

from pa_model.document import Document, Entity, Relation
from pa_model.hashing import hash_annotation
from pa_model.labels import LabelSet, LocalTeacherConfig
from pa_model.models.teachers.cache import AnswerCache
from pa_model.models.teachers.dictionary import MIN_SCORE, Dictionary
from pa_model.models.teachers.local.checkpoints import EntailmentScorer, EntityRecognizer
from pa_model.models.teachers.local.classifier import Classifier
from pa_model.models.teachers.local.entities import EntityFinder
from pa_model.models.teachers.local.patterns import PATTERN_TYPES
from pa_model.models.teachers.local.relations import RelationFinder
from pa_model.models.teachers.local.sentences import Sentence, split_sentences
from pa_model.models.teachers.spans import select_disjoint_entities
from pa_model.models.teachers.teacher import Teacher

if TYPE_CHECKING:
    import torch

MIN_RELATION_SCORE = 0.25
MAX_FITTED_CHARACTERS = 60_000
"""The classifiers learn from this much of the latest annotations, which bounds a refit's cost."""
SUPPORT_POWER = 0.8
"""Errors are correlated, so the plain product of a relation's and its entities' scores is low."""


@dataclass
class _Fit:
    """What the teacher learns from `annotations`. Each part is computed when it is first needed."""

    labels: LabelSet
    recognizer: EntityRecognizer
    entailment: EntailmentScorer
    annotations: Sequence[Document]

    @cached_property
    def entity_finder(self) -> EntityFinder:
        return EntityFinder(self.labels, self.recognizer, self.entailment)

    @cached_property
    def relation_finder(self) -> RelationFinder:
        matched_types = self.entity_finder.matched_types
        named_labels = {name for name, types in matched_types.items() if types - PATTERN_TYPES}
        return RelationFinder(self.labels, self.entailment, named_labels, self.annotations)

    @cached_property
    def entity_classifier(self) -> Classifier:
        return self.entity_finder.fit_classifier(self.annotations, self._list_latest_sentences())

    @cached_property
    def pair_classifier(self) -> Classifier:
        return self.relation_finder.fit_classifier(self.annotations, self._list_latest_sentences())

    def _list_latest_sentences(self) -> list[Sentence]:
        sentences: list[Sentence] = []
        character_count = 0
        for index in reversed(range(len(self.annotations))):
            for sentence in split_sentences(index, self.annotations[index].text):
                character_count += sentence.words.ends[-1] - sentence.words.starts[0]
                if character_count > MAX_FITTED_CHARACTERS:
                    return sentences
                sentences.append(sentence)
        return sentences


class LocalTeacher(Teacher):
    def __init__(
        self,
        labels: LabelSet,
        config: LocalTeacherConfig,
        device: "str | torch.device | None",
        cache: AnswerCache,
    ) -> None:
        super().__init__(labels)
        self._recognizer = EntityRecognizer(config.entity_model, device, cache)
        self._entailment = EntailmentScorer(config.entailment_model, device, cache)
        self._fit = _Fit(labels, self._recognizer, self._entailment, [])
        self._latest_fit: dict[tuple[str, ...], _Fit] = {}

    @property
    def unsupported_labels(self) -> list[str]:
        matched = {name for name, types in self._fit.entity_finder.matched_types.items() if types}
        entity_labels = matched | self._dictionary.entity_labels
        relation_labels = self._fit.relation_finder.list_supported_labels(entity_labels)
        return [name for name in self.entity_labels if name not in entity_labels] + [
            name for name in self.relation_labels if name not in relation_labels
        ]

    def _reset_learned_state(self) -> None:
        vars(self).pop("_dictionary", None)
        fitted = self.annotations[: _round_down_count(len(self.annotations))]
        key = tuple(map(hash_annotation, fitted))
        # All copies of this teacher share `_latest_fit`.
        if (fit := self._latest_fit.get(key)) is None:
            fit = _Fit(self.labels, self._recognizer, self._entailment, fitted)
            self._latest_fit.clear()
            self._latest_fit[key] = fit
        self._fit = fit

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary(self.labels, self.annotations)

    def _predict_documents(self, documents: Sequence[Document]) -> list[Document]:
        sentences = [s for i, d in enumerate(documents) for s in split_sentences(i, d.text)]
        documents = self._add_entities(documents, sentences)
        relations: list[dict[tuple[int, int, str | None], Relation]] = [{} for _ in documents]
        for pair, features in self._fit.relation_finder.list_candidates(documents, sentences):
            index, relation = pair.sentence.document_index, pair.relation
            ends = (relation.head, relation.tail)
            support = prod(documents[index].entities[end].score or 1.0 for end in ends)
            score = self._fit.pair_classifier.compute_probability(features) * support**SUPPORT_POWER
            head, tail = sorted(ends) if relation.label in self.symmetric_labels else ends
            previous = relations[index].get((head, tail, relation.label))
            if score >= max(MIN_RELATION_SCORE, (previous.score or 0) if previous else 0):
                relations[index][head, tail, relation.label] = Relation(
                    head=head, tail=tail, label=relation.label, score=score
                )
        return [
            Document(text=d.text, entities=d.entities, relations=[r for _, r in sorted(rs.items())])
            for d, rs in zip(documents, relations, strict=True)
        ]

    def _add_entities(
        self, documents: Sequence[Document], sentences: Sequence[Sentence]
    ) -> list[Document]:
        candidates: list[list[Entity]] = [
            [] if d.annotated else self._dictionary.find_entities(d.text) for d in documents
        ]
        if self.annotations or any(self._fit.entity_finder.matched_types.values()):
            untagged = [s for s in sentences if not documents[s.document_index].annotated]
            for sentence, entity, features in self._fit.entity_finder.list_candidates(untagged):
                if (
                    score := self._fit.entity_classifier.compute_probability(features)
                ) >= MIN_SCORE:
                    scored = entity.model_copy(update={"score": score})
                    candidates[sentence.document_index].append(scored)
        for found in candidates:
            found.sort(key=lambda entity: entity.score or 0, reverse=True)
        return [
            d if d.annotated else Document(text=d.text, entities=select_disjoint_entities(found))
            for d, found in zip(documents, candidates, strict=True)
        ]


def _round_down_count(count: int) -> int:
    """Keep four significant bits, so that a refit follows each 6% to 12% of growth."""
    shift = max(0, count.bit_length() - 4)
    return count >> shift << shift
