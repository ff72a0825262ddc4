"""The interface of an encoder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from pa_model.inference.runtime import Runtime
from pa_model.text.windows import IntArray

Weights = dict[str, Tensor]


class Encoder(nn.Module, ABC):
    """Computes one vector of size `width` for each word."""

    width: int
    cpu_batch_words: int
    """The number of words that a CPU predicts at once. With more, the states exceed its cache."""

    @abstractmethod
    def collate_windows(
        self,
        windows: Sequence[Sequence[str]],
        shape_ids: IntArray,
        padded_length: int,
        runtime: Runtime,
    ) -> tuple[Any, ...]:
        """Return the input of `forward` as a named tuple on the CPU. `shape_ids` is [words]."""

    @abstractmethod
    def forward(self, inputs: Any, lengths: Tensor) -> Tensor:
        """Return [windows, padded_length, width]. `lengths` is [windows]."""

    @abstractmethod
    def save_config(self, directory: Path) -> None:
        """Write all that is needed to construct the encoder, except its weights."""

    def extend_vocabulary(self, windows: Sequence[Sequence[str]]) -> "Encoder":
        """Return an encoder for training on these tokens. Its weights may be newly initialized."""
        return self

    def count_positions(self, tokens: Sequence[str]) -> int:
        """Return the sequence length of a window, by which training sorts its batches."""
        return len(tokens)

    def get_learning_rates(self) -> dict[nn.Parameter, float]:
        """Return the rates of pretrained parameters, which differ from the rest of the network."""
        return {}

    def set_quantization(self, enabled: bool) -> None:
        """Quantize the current weights for prediction, if the encoder supports it."""

    def export_weights(self, weights: Weights) -> Weights:
        """Convert the encoder's state dictionary to the stored names and shapes."""
        return weights

    def import_weights(self, weights: Weights) -> Weights:
        """The inverse of `export_weights`."""
        return weights


def convert_weights(
    weights: Weights, prefix: str, convert: Callable[[Weights], Weights]
) -> Weights:
    """Apply `convert` to the weights of the submodule whose names start with `prefix`."""
    selected = {
        name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)
    }
    others = {name: weight for name, weight in weights.items() if not name.startswith(prefix)}
    return others | {prefix + name: weight for name, weight in convert(selected).items()}
