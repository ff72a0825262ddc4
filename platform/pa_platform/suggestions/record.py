"""Test, then train: what each source predicted for a task before it saw the annotation."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from pa_model.document import Document
from pa_model.evaluation.counts import DocumentCounts, count_matches
from pa_model.evaluation.matching import MatchResult, match_documents
from pa_model.schema import LabelKind
from pa_platform.suggestions.ensemble import average_predictions, get_score

KINDS: tuple[LabelKind, ...] = ("entity", "relation")


class Source(StrEnum):
    """A model that can make suggestions. Projects store the values."""

    TAGGER = "tagger"
    TEACHER = "teacher"
    DICTIONARY = "dictionary"
    ENSEMBLE = "ensemble"
    """The mean of the tagger and the teacher. It is derived from their predictions."""


ENSEMBLE_MEMBERS = (Source.TAGGER, Source.TEACHER)


class SourcePredictions(BaseModel):
    """The predictions of every source for one text."""

    model_config = ConfigDict(frozen=True)

    by_source: dict[Source, Document]
    """Each source's own entities and relations."""
    on_selected_entities: dict[Source, Document]
    """Each source's relations between the entities of `suggestion`."""
    suggestion: Document
    """The entities and relations that the selection shows."""


class Retest(BaseModel):
    """A later champion's prediction for an annotation that it has not seen either."""

    model_config = ConfigDict(frozen=True)

    version: str
    prediction: Document


class Outcome(NamedTuple):
    """One predicted entity or relation."""

    label: str | None
    score: float
    is_correct: bool


@dataclass(frozen=True)
class SourceOutcomes:
    """One source's entities or relations in one task."""

    predicted: list[Outcome]
    gold_counts: Counter[str | None]


class TaskRecord(BaseModel):
    """An annotation, with the predictions of the sources that had not seen it.

    The derived properties are cached, so use `replace_fields` rather than `model_copy`.
    """

    model_config = ConfigDict(frozen=True)

    annotation: Document
    predictions: SourcePredictions
    annotated_count: int
    """The number of tasks that were annotated before this one."""
    tagger_version: str | None = None
    """The champion at the time, as `name/number`."""
    retest: Retest | None = None
    is_preannotated: bool = False
    """Whether the annotator started from a suggestion, and so may have kept a wrong one."""
    symmetric_labels: frozenset[str] = frozenset()

    @cached_property
    def item_count(self) -> int:
        return count_items(self.annotation)

    @property
    def latest_tagger_version(self) -> str | None:
        return self.retest.version if self.retest else self.tagger_version

    @cached_property
    def counts(self) -> dict[Source, DocumentCounts]:
        """The strict matches of each source's own predictions at the time."""
        return {s: self._count_matches(d) for s, d in self.predictions.by_source.items()}

    @cached_property
    def latest_counts(self) -> dict[Source, DocumentCounts]:
        """Like `counts`, with the retest as the tagger's prediction."""
        return self.counts | {s: self._count_matches(d) for s, d in self._get_retested().items()}

    @cached_property
    def outcomes(self) -> dict[tuple[Source, LabelKind], SourceOutcomes]:
        """The outcomes of the candidates that a selection chooses from, with the retest."""
        candidates = (self.predictions.by_source, self.predictions.on_selected_entities)
        return {
            (source, kind): _list_outcomes(
                match_by_kind(self.annotation, predicted, self.symmetric_labels)[kind]
            )
            for kind, by_source in zip(KINDS, candidates, strict=True)
            for source, predicted in add_ensemble(by_source | self._get_retested()).items()
        }

    def replace_fields(self, **fields: object) -> TaskRecord:
        """Return a record with these fields, or this one if it already has their values."""
        if all(getattr(self, name) == value for name, value in fields.items()):
            return self
        current = {name: getattr(self, name) for name in TaskRecord.model_fields}
        return TaskRecord.model_validate(current | fields)

    def _get_retested(self) -> dict[Source, Document]:
        return {Source.TAGGER: self.retest.prediction} if self.retest else {}

    def _count_matches(self, predicted: Document) -> DocumentCounts:
        return count_matches([self.annotation], [predicted], "strict", self.symmetric_labels)[0]


def count_items(document: Document) -> int:
    """Count the entities and relations of `document`."""
    return len(document.entities) + len(document.relations)


def iterate_labels(document: Document) -> Iterator[tuple[LabelKind, str | None]]:
    """Yield the kind and the label of each entity and relation."""
    yield from (("entity", entity.label) for entity in document.entities)
    yield from (("relation", relation.label) for relation in document.relations)


def match_by_kind(
    annotation: Document, predicted: Document, symmetric_labels: Collection[str]
) -> dict[LabelKind, MatchResult[Any, Any]]:
    (match,) = match_documents([annotation], [predicted], "strict", symmetric_labels)
    return {"entity": match.entities, "relation": match.relations}


def add_ensemble(by_source: Mapping[Source, Document]) -> dict[Source, Document]:
    """Return `by_source`, with the ensemble's prediction if it has those of both members."""
    if not all(source in by_source for source in ENSEMBLE_MEMBERS):
        return dict(by_source)
    ensemble = average_predictions(*(by_source[source] for source in ENSEMBLE_MEMBERS))
    return {**by_source, Source.ENSEMBLE: ensemble}


def _list_outcomes(result: MatchResult[Any, Any]) -> SourceOutcomes:
    return SourceOutcomes(
        [
            Outcome(item.label, get_score(item.score), key in result.gold)
            for key, item in result.predicted.items()
        ],
        Counter(item.label for item in result.gold.values()),
    )
