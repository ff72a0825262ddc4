"""The interface of a pretrained transformer."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from torch import Tensor, nn

from pa_model.models.supervised.encoder import Weights

CONFIG_FILE = "config.json"


class SequenceLayout(NamedTuple):
    """How the windows are arranged in a flat sequence of subwords."""

    blocks: list[tuple[int, int]]
    """For each run of windows with one length, their number and that length."""
    positions: Tensor
    """[subwords]: the position of each in its window."""
    mask: Tensor | None
    """None if the windows are packed. Otherwise there is one block: [windows, length]"""


class Backbone(nn.Module, ABC):
    width: int
    position_count: int
    supports_packing: bool

    @abstractmethod
    def get_embeddings(self) -> nn.Embedding:
        """Return the subword embeddings."""

    @abstractmethod
    def get_layers(self) -> list[nn.Module]:
        """Return the layers, from the bottom."""

    @abstractmethod
    def forward(self, inputs: Tensor, layout: SequenceLayout) -> Tensor:
        """[subwords, embedding size] -> the sum of the top layers' outputs, [subwords, width]"""

    @abstractmethod
    def save_config(self, directory: Path) -> None:
        """Write the Hugging Face configuration."""

    def set_quantization(self, enabled: bool) -> None:
        """See `Encoder.set_quantization`."""

    def export_weights(self, weights: Weights) -> Weights:
        """Convert the state dictionary to Hugging Face's names, under the prefix `model.`."""
        return weights

    def import_weights(self, weights: Weights) -> Weights:
        """The inverse of `export_weights`."""
        return weights
