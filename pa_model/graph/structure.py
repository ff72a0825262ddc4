"""A knowledge graph: nodes, the facts that join them, and the evidence for each fact."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, overload


class Node(NamedTuple):
    """An entity with all of its names."""

    id: int
    """Its index in `Graph.nodes`."""
    name: str
    type: str
    names: tuple[str, ...]
    """Each spelling that was merged, the most frequent first."""
    mentions: int


class Evidence(NamedTuple):
    """A sentence that states a fact. Offsets are code points into the whole text of the source.

    A relation between two sentences has both as evidence, each with the offsets of one entity.
    """

    text: str
    source: str
    page: int | None
    """The page on which the sentence starts."""
    start: int
    end: int
    head_start: int | None
    head_end: int | None
    tail_start: int | None
    tail_end: int | None
    score: float


class Fact(NamedTuple):
    """All mentions of one relation between two nodes."""

    head: Node
    relation: str
    tail: Node
    support: int
    """The number of mentions."""
    score: float
    """The highest score of a mention. An annotation scores 1."""
    documents: int
    """The number of sources with a mention."""
    evidence: Sequence[Evidence]
    """By descending score."""


@dataclass(frozen=True)
class Graph:
    nodes: Sequence[Node]
    """The entities that are in a fact, by descending number of mentions."""
    facts: Sequence[Fact]
    """By descending support, then score."""


class LazySequence[T](Sequence[T]):
    """Builds each item on access, so that a large graph stays in its compact arrays."""

    def __init__(self, indices: range, build_item: Callable[[int], T]) -> None:
        self._indices = indices
        self._build_item = build_item

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[T]:
        return map(self._build_item, self._indices)

    @overload
    def __getitem__(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...

    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        if isinstance(index, slice):
            return LazySequence(self._indices[index], self._build_item)
        return self._build_item(self._indices[index])

    def __repr__(self) -> str:
        return f"<sequence of {len(self):,} items>"
