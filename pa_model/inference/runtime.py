"""How a network executes on a device. A runtime is chosen at load time and is never saved."""

from dataclasses import dataclass, replace
from typing import Any, cast

import torch
from torch import Tensor


@dataclass(frozen=True)
class Runtime:
    """The defaults suit prediction on a CPU, where arithmetic and cache misses are the cost."""

    device: torch.device = torch.device("cpu")  # noqa: RUF009
    use_bfloat16: bool = False
    """Whether a transformer computes in bfloat16. LSTMs and decoders always use float32."""
    use_int8: bool = True
    """Whether a BERT encoder is quantized, provided that its error is within the tolerance."""
    batch_words: int | None = None
    """The number of words in a prediction batch. None takes the encoder's `cpu_batch_words`."""
    max_pair_cells: int = 2**14
    """The maximum product of pairs and words that is scored in one call."""
    pack_windows: bool = True
    """Whether a transformer gets its windows without padding, at one attention call a length."""
    length_multiple: int = 1
    """Lengths are padded to a multiple of this, which limits the number of distinct shapes."""
    use_parallel_scan: bool = False
    """Whether the CRF trades more arithmetic for a logarithmic number of operator calls."""

    def round_up_length(self, length: int) -> int:
        return -(-length // self.length_multiple) * self.length_multiple

    def copy_to_device[Tensors: tuple[object, ...]](self, tensors: Tensors) -> Tensors:
        """Return a named tuple with its tensors on the device, without waiting for the device."""
        return cast(Tensors, _copy_value(tensors, self.device))


def _copy_value(value: Any, device: torch.device) -> Any:
    if isinstance(value, tuple):
        return type(value)(*(_copy_value(field, device) for field in value))
    if isinstance(value, Tensor) and device.type == "cuda":
        return value.pin_memory().to(device, non_blocking=True)
    return value.to(device) if isinstance(value, Tensor) else value


CUDA_RUNTIME = Runtime(
    device=torch.device("cuda"),
    use_bfloat16=True,
    use_int8=False,
    batch_words=16_384,
    max_pair_cells=2**20,
    pack_windows=False,
    length_multiple=8,
    use_parallel_scan=True,
)
"""On a GPU, operator calls and host reads are the cost."""


def create_runtime(device: str | torch.device | None = None, training: bool = False) -> Runtime:
    """Return the runtime for `device`, by default the current CUDA device or else the CPU."""
    device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type != "cpu":
        has_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        return replace(CUDA_RUNTIME, device=device, use_bfloat16=has_bfloat16)
    if training:
        has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return Runtime(use_bfloat16=has_bfloat16, use_int8=False)
    return Runtime()
