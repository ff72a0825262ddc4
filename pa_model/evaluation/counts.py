"""Precision, recall and F1, from counts that add up over documents."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pa_model.document import Document
from pa_model.evaluation.matching import MatchResult, Mode, match_documents


@dataclass(frozen=True)
class Counts:
    correct: int = 0
    predicted: int = 0
    gold: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold
        )

    @property
    def is_empty(self) -> bool:
        return not (self.predicted or self.gold)

    @property
    def precision(self) -> float:
        return self.correct / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return self.correct / max(1, self.gold)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(1, self.predicted + self.gold)

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


@dataclass(frozen=True)
class DocumentCounts:
    entities: Counts = Counts()
    relations: Counts = Counts()

    def __add__(self, other: "DocumentCounts") -> "DocumentCounts":
        return DocumentCounts(self.entities + other.entities, self.relations + other.relations)


def count_matches(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    mode: Mode = "strict",
    symmetric: Collection[str] = (),
) -> list[DocumentCounts]:
    """Return the counts of each document. Arguments and errors are those of `match_documents`."""
    return [
        DocumentCounts(count_result(match.entities), count_result(match.relations))
        for match in match_documents(gold, predicted, mode, symmetric)
    ]


def sum_counts(counts: Iterable[DocumentCounts]) -> DocumentCounts:
    return sum(counts, DocumentCounts())


def count_result(result: MatchResult[Any, Any]) -> Counts:
    return Counts(len(result.true_positives), len(result.predicted), len(result.gold))
