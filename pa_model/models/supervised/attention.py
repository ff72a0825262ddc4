"""Position attention: eq. 4 of Dai et al. (2019)."""

import torch
from torch import Tensor, nn


class PositionAttention(nn.Module):
    """Weighs each word j, given a query p and a target t: v · tanh(W_H h_j + W_p h_p + W_h h_t).

    Decoders add up the terms `key`, `query` and `target` themselves, as they know which are shared.
    Without self-matching there is no target term.
    """

    def __init__(self, width: int, size: int, head_count: int, self_matching: bool) -> None:
        super().__init__()
        self.key = nn.Linear(width, size, bias=False)
        self.query = nn.Linear(width, size, bias=False)
        self.target = nn.Linear(width, size, bias=False) if self_matching else None
        self.score = nn.Linear(size, head_count, bias=False)

    def forward(self, sums: Tensor, mask: Tensor | None = None) -> Tensor:
        """Summed terms [..., words, size], which it overwrites -> weights [..., heads, words]

        `mask` is [..., words].
        """
        # tanh(x) = 2 sigmoid(2x) - 1, the softmax ignores the constant, and sigmoid is faster.
        scores: Tensor = 2 * self.score(sums.mul_(2).sigmoid_()).transpose(-1, -2)
        if mask is not None:
            scores = scores.masked_fill(~mask[..., None, :], -torch.inf)
        return scores.softmax(-1)
