"""Distinguishes the words that share a subword, such as the characters of a Chinese word."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pa_model.inference.tables import BoolArray
from pa_model.models.supervised.layers import to_array
from pa_model.models.supervised.subwords import SubwordTokenizer

_ROLE_COUNT = 3


class SharedSubwordInputs(NamedTuple):
    """The words that share a subword with a neighbor. Each field is [such words]."""

    word_indices: Tensor
    """Indices into the flattened [windows, padded length]."""
    roles: Tensor
    """0 if the word shares with the previous word, 1 with the next word, 2 with both."""
    subword_ids: Tensor
    """The last subword of the word when it is tokenized alone."""


class SharedSubwordLayer(nn.Module):
    """Adds to such a word's vector its own embedding, and a linear map that depends on its role.

    The weights start at zero, so they leave other text and the random number generator unchanged.
    """

    def __init__(self, width: int, embedding_size: int) -> None:
        super().__init__()
        self.role_weight = nn.Parameter(torch.zeros(_ROLE_COUNT * width, width))
        self.role_bias = nn.Parameter(torch.zeros(_ROLE_COUNT * width))
        self.embedding_weight = nn.Parameter(torch.zeros(width, embedding_size))

    def forward(
        self, words: Tensor, inputs: SharedSubwordInputs, embeddings: nn.Embedding
    ) -> Tensor:
        """[windows * padded length, width] -> the same shape"""
        shared = words.index_select(0, inputs.word_indices)
        by_role = nn.functional.linear(shared, self.role_weight, self.role_bias)
        rows = _ROLE_COUNT * torch.arange(len(shared), device=shared.device) + inputs.roles
        own_embeddings = embeddings(inputs.subword_ids)
        normalized = nn.functional.layer_norm(own_embeddings, own_embeddings.shape[-1:])
        updates = by_role.view(-1, words.shape[1]).index_select(0, rows) + nn.functional.linear(
            normalized, self.embedding_weight
        )
        return words.index_add(0, inputs.word_indices, updates.to(words.dtype))


def collate_shared_subwords(
    windows: Sequence[Sequence[str]],
    is_continuation: BoolArray,
    padded_length: int,
    subwords: SubwordTokenizer,
) -> SharedSubwordInputs:
    """`is_continuation` is [words]: whether each starts inside a subword of the previous word."""
    roles = is_continuation + 2 * np.append(is_continuation[1:], False) - 1
    is_shared = roles >= 0
    is_word = np.arange(padded_length) < to_array(map(len, windows))[:, None]
    tokens = compress(chain.from_iterable(windows), is_shared.tolist())
    return SharedSubwordInputs(
        torch.from_numpy(np.flatnonzero(is_word)[is_shared]),
        torch.from_numpy(roles[is_shared]),
        torch.from_numpy(to_array(subwords.encode_token(t.lstrip(" "))[-1] for t in tokens)),
    )
