"""Combines the predictions of the sources into the suggestion that annotators see."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from pa_model.document import Document, Entity, Relation
from pa_model.hashing import hash_text
from pa_model.schema import LabelKind
from pa_platform.suggestions.ensemble import get_score
from pa_platform.suggestions.record import (
    ENSEMBLE_MEMBERS,
    KINDS,
    Source,
    SourcePredictions,
    add_ensemble,
)
from pa_platform.suggestions.selection import BREAK_EVEN_PROBABILITY, Assessment, Selection

_RELATION_SOURCES = (Source.TAGGER, Source.TEACHER)
TEACHER_SAMPLING_CHARACTERS = 30_000
TEACHER_SAMPLING_INTERVAL = 5
"""Once that much is annotated, a teacher that is not shown is scored on one text in this many."""


class SourceModel(Protocol):
    """The part of `Model` that suggestions need."""

    @property
    def entity_labels(self) -> list[str]: ...

    @property
    def relation_labels(self) -> list[str]: ...

    @property
    def trained_on(self) -> frozenset[str]: ...

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> list[Document]: ...


@dataclass(frozen=True)
class Suggester:
    """A suggested item's score is its estimated probability of being correct."""

    models: Mapping[Source, SourceModel]
    """The available sources. A label whose best source is missing gets its next best."""
    selection: Selection

    def suggest_annotations(self, texts: Sequence[str]) -> list[Document]:
        """Return the suggestion for each text. Only the selected sources run."""
        entity_sources = self._list_selected_sources("entity")
        # Uncertainty sampling needs the tagger's uncertainty.
        entity_sources |= self.models.keys() & {Source.TAGGER}
        predictions = self._predict_texts(
            texts, entity_sources, self._list_selected_sources("relation")
        )
        return [prediction.suggestion for prediction in predictions]

    def predict_for_record(self, text: str, annotations: Sequence[Document]) -> SourcePredictions:
        """Return the predictions of shown and hidden sources. A tagger that knows `text` has none.

        Args:
            text: The task's text.
            annotations: The earlier annotations. With many, a hidden teacher is only sampled.
        """
        sources, tagger = list(self.models), self.models.get(Source.TAGGER)
        if (
            tagger
            and sum(len(document.text) for document in annotations) >= TEACHER_SAMPLING_CHARACTERS
            and int(hash_text(text), 16)
            // 100
            % TEACHER_SAMPLING_INTERVAL  # Not the split's digits.
            and not self.is_selected(Source.TEACHER)
        ):
            sources = [source for source in sources if source is not Source.TEACHER]
        (predictions,) = self._predict_texts([text], sources, sources)
        is_trained_on = tagger and hash_text(text) in tagger.trained_on
        return _omit_tagger(predictions) if is_trained_on else predictions

    def find_source(self, kind: LabelKind, label: str | None) -> Assessment | None:
        """Return the assessment of the source that is shown for `label`, or None if none is."""
        sources = [s for s in Source if label in self._known_labels.get((s, kind), ())]
        return self.selection.find_assessment(kind, label, sources)

    def is_selected(self, source: Source) -> bool:
        """Return whether `source` is shown for any label."""
        return any(source in self._list_selected_sources(kind) for kind in KINDS)

    @cached_property
    def _known_labels(self) -> dict[tuple[Source, LabelKind], set[str | None]]:
        labels: dict[tuple[Source, LabelKind], set[str | None]] = {}
        for source, model in self.models.items():
            labels[source, "entity"] = set(model.entity_labels)
            labels[source, "relation"] = set(model.relation_labels)
        if Source.TAGGER in self.models:  # Only it can learn relations that have no label.
            labels[Source.TAGGER, "relation"].add(None)
        if all(source in self.models for source in ENSEMBLE_MEMBERS):
            for kind in KINDS:
                members = (labels[source, kind] for source in ENSEMBLE_MEMBERS)
                labels[Source.ENSEMBLE, kind] = set.intersection(*members)
        return labels

    def _list_selected_sources(self, kind: LabelKind) -> set[Source]:
        labels = {label for source in self.models for label in self._known_labels[source, kind]}
        sources = {found.source for label in labels if (found := self.find_source(kind, label))}
        if Source.ENSEMBLE in sources:
            sources.remove(Source.ENSEMBLE)
            sources.update(ENSEMBLE_MEMBERS)
        return sources

    def _predict_texts(
        self,
        texts: Sequence[str],
        entity_sources: Iterable[Source],
        relation_sources: Iterable[Source],
    ) -> list[SourcePredictions]:
        if not texts:
            return []
        columns = {source: self.models[source].extract(texts) for source in entity_sources}
        # A prediction that is not `annotated` is an LLM's unusable reply.
        own = [
            {source: column[index] for source, column in columns.items() if column[index].annotated}
            for index in range(len(texts))
        ]
        selected = list(map(self._select_entities, texts, own, strict=True))
        return [
            SourcePredictions(
                by_source=by_source,
                on_selected_entities=candidates,
                suggestion=self._select_relations(document, candidates),
            )
            for by_source, document, candidates in zip(
                own, selected, self._predict_relations(selected, relation_sources), strict=True
            )
        ]

    def _select_entities(self, text: str, by_source: Mapping[Source, Document]) -> Document:
        """Of overlapping entities, the most probable is kept, unless one model predicts both."""
        candidates = self._select_items("entity", by_source, lambda document: document.entities)
        predictors: dict[tuple[int, int, str], set[Source]] = defaultdict(set)
        for source, document in by_source.items():
            for entity in document.entities:
                predictors[entity.start, entity.end, entity.label].add(source)
        # For each character, the models that predict every kept entity that covers it.
        owners, entities = [set(Source)] * len(text), []
        for entity in sorted(candidates, key=lambda entity: -get_score(entity.score)):
            sources = predictors[entity.start, entity.end, entity.label]
            shared = [owner & sources for owner in owners[entity.start : entity.end]]
            if all(shared):
                owners[entity.start : entity.end] = shared
                entities.append(entity)
        entities.sort(key=lambda entity: (entity.start, entity.end, entity.label))
        tagged = by_source.get(Source.TAGGER) or by_source.get(Source.TEACHER)
        uncertainty = tagged.uncertainty if tagged else None
        return Document(text=text, entities=entities, relations=[], uncertainty=uncertainty)

    def _predict_relations(
        self, documents: Sequence[Document], sources: Iterable[Source]
    ) -> list[dict[Source, Document]]:
        """Return the relations of each source between the entities of each document."""
        indices = [index for index, document in enumerate(documents) if document.entities]
        inputs = [documents[index] for index in indices]
        candidates: list[dict[Source, Document]] = [{} for _ in documents]
        for source in (source for source in sources if source in _RELATION_SOURCES):
            predicted = self.models[source].extract(inputs, keep_entities=True) if inputs else []
            relations = {i: d.relations for i, d in zip(indices, predicted, strict=True)}
            for index, document in enumerate(documents):
                supported = [_apply_support(r, document.entities) for r in relations.get(index, ())]
                candidates[index][source] = document.model_copy(update={"relations": supported})
        return candidates

    def _select_relations(
        self, document: Document, candidates: Mapping[Source, Document]
    ) -> Document:
        selected = self._select_items("relation", candidates, lambda document: document.relations)
        relations = sorted(selected, key=lambda r: (r.head, r.tail, r.label or ""))
        return document.model_copy(update={"relations": relations})

    def _select_items[Item: (Entity, Relation)](
        self,
        kind: LabelKind,
        by_source: Mapping[Source, Document],
        get_items: Callable[[Document], list[Item]],
    ) -> list[Item]:
        selected = []
        for source, document in sorted(add_ensemble(by_source).items()):
            for item in get_items(document):
                assessment = self.find_source(kind, item.label)
                if assessment and assessment.source is source:
                    probability = assessment.compute_probability(get_score(item.score))
                    if probability > BREAK_EVEN_PROBABILITY:
                        selected.append(item.model_copy(update={"score": probability}))
        return selected


def _apply_support(relation: Relation, entities: Sequence[Entity]) -> Relation:
    """A model takes given entities as certain, but a relation is correct only if they are."""
    score = get_score(relation.score)
    for index in {relation.head, relation.tail}:
        score *= get_score(entities[index].score)
    return relation.model_copy(update={"score": score})


def _omit_tagger(predictions: SourcePredictions) -> SourcePredictions:
    by_source, on_selected_entities = (
        {source: document for source, document in documents.items() if source is not Source.TAGGER}
        for documents in (predictions.by_source, predictions.on_selected_entities)
    )
    update = {"by_source": by_source, "on_selected_entities": on_selected_entities}
    return predictions.model_copy(update=update)
