"""The columnar data that passes between the stages of prediction.

The documents of a group are concatenated, and word indices count through the whole group.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pa_model.document import Document
from pa_model.text.windows import IntArray

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]


@dataclass(frozen=True)
class Table:
    """A dataclass whose fields are arrays of equal length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return the rows of all `tables`. `scores` holds floats, and other columns integers."""
        if len(tables) == 1:
            return tables[0]
        empty = {n: np.empty(0, float if n == "scores" else int) for n in cls.__dataclass_fields__}
        return cls(
            *(np.concatenate([empty[n], *(getattr(table, n) for table in tables)]) for n in empty)
        )


@dataclass(frozen=True)
class SpanTable(Table):
    """Labeled ranges of words, end exclusive."""

    owners: IntArray
    """The index of the CRF row, window or document that each span belongs to."""
    starts: IntArray
    ends: IntArray
    labels: IntArray
    scores: FloatArray
    """NaN for an entity that the caller gave."""


@dataclass(frozen=True)
class RelationTable(Table):
    """Relations between the rows of a `SpanTable`."""

    heads: IntArray
    tails: IntArray
    labels: IntArray
    scores: FloatArray


@dataclass(frozen=True)
class DocumentGroup:
    """Documents that are batched together, split into words and windows."""

    documents: list[Document]
    has_given_entities: BoolArray
    """[documents]"""
    given_entities: SpanTable
    """Owned by documents, in the caller's order. An entity of whitespace has an empty range."""
    tokens: list[str]
    character_starts: IntArray
    """[words]: the offset of each word in its document."""
    character_ends: IntArray
    boundaries: IntArray
    """[words]"""
    windows: IntArray
    """[windows, 2]: the start and end of each window."""
    window_documents: IntArray
    """[windows]"""


@dataclass(frozen=True)
class GroupPrediction:
    """The entities and relations of a group."""

    group: DocumentGroup
    entities: SpanTable
    """Owned by documents, in the order of the output."""
    relations: RelationTable
    """In the order of the output."""
    uncertainties: FloatArray
    """[documents]"""


def expand_ranges(starts: IntArray, ends: IntArray) -> tuple[IntArray, IntArray]:
    """Return the index of the range, and the value, for each value in each of the ranges."""
    counts = np.maximum(ends - starts, 0)
    ranges = np.repeat(np.arange(len(counts)), counts)
    return ranges, np.arange(len(ranges)) + (starts + counts - counts.cumsum())[ranges]
