"""Building blocks for padded batches."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pa_model.text.windows import IntArray


def to_array(values: Iterable[int]) -> IntArray:
    """NumPy converts Python's integers several times as fast as torch does."""
    return np.fromiter(values, np.int64)


def pad_rows(values: IntArray, lengths: IntArray, width: int) -> Tensor:
    """Concatenated rows [sum(lengths)] -> [rows, width], padded with zeros."""
    padded = np.zeros((len(lengths), width), dtype=values.dtype)
    padded[np.arange(width) < lengths[:, None]] = values
    return torch.from_numpy(padded)


def pad_lists(rows: Sequence[Sequence[int]], width: int) -> Tensor:
    """Lists of integers -> [rows, width], padded with zeros."""
    return pad_rows(to_array(v for row in rows for v in row), to_array(map(len, rows)), width)


def make_length_mask(lengths: Tensor, size: int) -> Tensor:
    """[rows] -> [rows, size], true before each row's end."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def reverse_rows(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each row of [rows, steps, width] within its length. Padding stays last."""
    rows, steps, _ = sequences.shape
    source = (lengths[:, None] - 1 - torch.arange(steps, device=lengths.device)) % steps
    source = source + steps * torch.arange(rows, device=lengths.device)[:, None]
    return sequences.flatten(0, 1).index_select(0, source.flatten()).view_as(sequences)


class BiLstm(nn.Module):
    """Eq. 1 and 2. On a CPU, two LSTMs over padded rows take half the time of a packed one."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.forward_lstm = nn.LSTM(input_size, size, batch_first=True)
        self.backward_lstm = nn.LSTM(input_size, size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """[rows, steps, input_size] -> [rows, steps, 2 * size]"""
        backward = reverse_rows(self.backward_lstm(reverse_rows(inputs, lengths))[0], lengths)
        return torch.cat([self.forward_lstm(inputs)[0], backward], dim=-1)


class Dropout(nn.Dropout):
    """Dropout that takes four samples from each random number, as sampling is slow on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        if not input.is_cpu:
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64)
        samples = bits.random_(-(2**63), None).view(torch.int16)[: input.numel()].view(input.shape)
        is_kept = samples >= int(self.p * 2**16) - 2**15
        return input * is_kept.to(input.dtype).div_(1 - self.p)
