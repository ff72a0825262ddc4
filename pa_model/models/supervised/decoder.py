"""The interface of a decoder."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pa_model.inference.network import EncodedWindows, PairDecoder
from pa_model.inference.runtime import Runtime
from pa_model.inference.tables import SpanTable
from pa_model.schema import Schema
from pa_model.text.examples import Example


class Decoder(nn.Module, PairDecoder):
    """Finds the entities of encoded windows, and the relations between any of their spans."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema
        self.signature_mask = schema.build_signature_mask()

    @abstractmethod
    def collate_targets(self, examples: Sequence[Example], padded_length: int) -> tuple[Any, ...]:
        """Return the targets of `compute_loss` as a named tuple on the CPU."""

    @abstractmethod
    def compute_loss(self, encoded: EncodedWindows, targets: Any, runtime: Runtime) -> Tensor:
        """Return the sum of the examples' losses."""

    @abstractmethod
    def compute_attention(
        self, encoded: EncodedWindows, mentions: SpanTable, head: int, tail: int, runtime: Runtime
    ) -> Tensor:
        """Return the attention on each word of a single window for one pair: [words]"""


def collate_masked_words(rows: Sequence[Sequence[int]], padded_length: int) -> Tensor | None:
    """Return [rows, padded_length], true at each row's indices, or None if there are none."""
    if not any(rows):
        return None
    mask = torch.zeros(len(rows), padded_length, dtype=torch.bool)
    for row, indices in zip(mask, rows, strict=True):
        row[list(indices)] = True
    return mask
