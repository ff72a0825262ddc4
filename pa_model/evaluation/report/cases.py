"""Selects the errors that a report shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Any, NamedTuple

from pa_model.document import Document, Entity, Relation, Triple
from pa_model.evaluation.items import ItemKey, Segment, build_passage, get_kind
from pa_model.evaluation.matching import DocumentMatch, MatchResult
from pa_model.evaluation.summary import NO_LABEL
from pa_model.schema import LabelKind
from pa_model.visualization.bidi import isolate_text

MAX_ERROR_CASES = 12
MAX_EXAMPLES_PER_LABEL = 5
"""For false negatives, and again for false positives."""

type AnyItem = Entity | Relation | Triple


@dataclass(frozen=True)
class ErrorCase:
    gold: Document
    predicted: Document
    false_negatives: list[AnyItem]
    false_positives: list[AnyItem]

    @property
    def error_count(self) -> int:
        return len(self.false_negatives) + len(self.false_positives)


class ItemError(NamedTuple):
    document: Document
    key: ItemKey
    item: AnyItem

    @property
    def score(self) -> float | None:
        return None if isinstance(self.item, Triple) else self.item.score

    @property
    def passage(self) -> tuple[Segment, ...]:
        return (
            () if isinstance(self.item, Triple) else build_passage(self.document.text, [self.key])
        )


@dataclass(frozen=True)
class LabelErrors:
    kind: LabelKind
    label: str
    false_negatives: list[ItemError] = field(default_factory=list)
    false_positives: list[ItemError] = field(default_factory=list)
    """The highest score first."""


def select_error_cases(
    gold: Sequence[Document], predicted: Sequence[Document], matches: Sequence[DocumentMatch]
) -> list[ErrorCase]:
    """Return the documents with the most false negatives and false positives."""
    cases = (
        ErrorCase(
            reference,
            prediction,
            [*match.relations.false_negatives, *match.entities.false_negatives],
            [*match.relations.false_positives, *match.entities.false_positives],
        )
        for reference, prediction, match in zip(gold, predicted, matches, strict=True)
    )
    return nlargest(MAX_ERROR_CASES, (c for c in cases if c.error_count), lambda c: c.error_count)


def group_errors_by_label(
    gold: Sequence[Document], predicted: Sequence[Document], matches: Sequence[DocumentMatch]
) -> list[LabelErrors]:
    """Return the errors of each label that has any, relations before entities."""
    groups: dict[tuple[LabelKind, str], tuple[list[ItemError], list[ItemError]]]
    groups = defaultdict(lambda: ([], []))
    for reference, prediction, match in zip(gold, predicted, matches, strict=True):
        results: list[MatchResult[Any, Any]] = [match.relations, match.entities]
        for result in results:
            for key, item in (result.gold | result.predicted).items():
                if (is_predicted := key in result.predicted) != (key in result.gold):
                    error = ItemError(prediction if is_predicted else reference, key, item)
                    groups[get_kind(key), key.label or NO_LABEL][is_predicted].append(error)
    labels = [
        LabelErrors(kind, label, negatives, sorted(positives, key=lambda e: -(e.score or 0)))
        for (kind, label), (negatives, positives) in groups.items()
    ]
    return sorted(labels, key=lambda errors: (errors.kind == "entity", errors.label))


def describe_with_types(document: Document, item: AnyItem) -> str:
    """Return `Oswald (Peop) → Kill → Kennedy (Peop)`. Strict matching needs the entity labels."""
    if isinstance(item, Entity):
        return f"{document.text[item.start : item.end]} ({item.label})"
    if isinstance(item, Triple):
        head, tail = item.head, item.tail
    else:
        head, tail = (
            describe_with_types(document, document.entities[i]) for i in (item.head, item.tail)
        )
    return " → ".join(map(isolate_text, (head, item.label or "?", tail)))
