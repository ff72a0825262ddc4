"""What the prediction pipeline requires of a network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

from pa_model.config import TrainConfig
from pa_model.inference.runtime import Runtime
from pa_model.inference.tables import FloatArray, RelationTable, SpanTable
from pa_model.schema import Schema
from pa_model.text.segmentation import Segmentation
from pa_model.text.windows import IntArray


class EncodedWindows(NamedTuple):
    states: Tensor
    """[windows, words, width]"""
    lengths: Tensor
    """[windows]"""
    boundaries: Tensor
    """[windows, words]: the `Boundary` before each word."""
    inside_forbidden: Tensor
    """[windows, words]: where no entity may continue from the previous word."""


class DecodedEntities(NamedTuple):
    spans: SpanTable
    """Owned by the batch's windows, with window coordinates and type ids."""
    negative_log_likelihoods: FloatArray
    """[windows]: of the best tags."""
    query_tails: Mapping[tuple[int, int], Sequence[tuple[int, int, int, float]]]
    """The start, end, relation id and score of the tails that the `rows` decoder has tagged along
    with the entities, by window and query position."""


class PairDecoder(ABC):
    @abstractmethod
    def decode_entities(
        self, encoded: EncodedWindows, runtime: Runtime
    ) -> Callable[[], DecodedEntities]:
        """Start decoding. The returned function waits for the device and reads the result."""

    @abstractmethod
    def score_pairs(
        self,
        encoded: EncodedWindows,
        mentions: SpanTable,
        pairs: IntArray,
        decoded: DecodedEntities | None,
        runtime: Runtime,
    ) -> RelationTable:
        """Return the candidate relations among `pairs`, [pairs, 2], which index `mentions`.

        `mentions` are owned by the batch's windows, and sorted by window and position.
        """


class Network(Protocol):
    config: TrainConfig
    schema: Schema
    segmentation: Segmentation
    runtime: Runtime

    @property
    def decoder(self) -> PairDecoder: ...

    @property
    def batch_words(self) -> int: ...

    def encode_windows(
        self, tokens: Sequence[Sequence[str]], boundaries: IntArray
    ) -> EncodedWindows:
        """Encode the windows. `boundaries` is [words], for all windows in sequence."""
