"""The paper's encoder: a BiLSTM over word embeddings and a character CNN."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from pa_model.config import TrainConfig
from pa_model.inference.runtime import Runtime
from pa_model.models.supervised.encoder import Encoder
from pa_model.models.supervised.layers import BiLstm, Dropout, pad_rows, to_array
from pa_model.text.shapes import SHAPE_COUNT
from pa_model.text.windows import IntArray

WORD_SIZE = 100
CHARACTER_SIZE = 50
FILTER_COUNT = 50
SHAPE_SIZE = 16
PADDING_ID, UNKNOWN_ID = 0, 1
VOCABULARY_FILE = "vocabulary.json"


class BiLstmInputs(NamedTuple):
    word_ids: Tensor
    """[windows, words]"""
    shape_ids: Tensor
    """[windows, words]"""
    spelling_indices: Tensor
    """[windows, words]: indices into the batch's distinct words."""
    spelling_lengths: Tensor
    """[distinct words]"""
    character_trigrams: Tensor
    """[characters of the distinct words, 3]"""


class BiLstmEncoder(Encoder):
    cpu_batch_words = 1536

    def __init__(
        self, config: TrainConfig, words: Sequence[str] = (), characters: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.config = config
        self.width = 2 * config.lstm_size
        self.word_ids = {word: index for index, word in enumerate(words, UNKNOWN_ID + 1)}
        self.character_ids = {c: index for index, c in enumerate(characters, UNKNOWN_ID + 1)}
        self.word_embeddings = nn.Embedding(len(words) + 2, WORD_SIZE)
        nn.init.normal_(self.word_embeddings.weight, std=0.1)
        input_size = WORD_SIZE
        if config.character_features:
            self.character_embeddings = nn.Embedding(
                len(characters) + 2, CHARACTER_SIZE, PADDING_ID
            )
            self.character_filters = nn.Linear(3 * CHARACTER_SIZE, FILTER_COUNT)
            input_size += FILTER_COUNT
        if config.shape_features:
            self.shape_embeddings = nn.Embedding(SHAPE_COUNT, SHAPE_SIZE)
            input_size += SHAPE_SIZE
        self.dropout = Dropout(config.dropout)
        self.lstm = BiLstm(input_size, config.lstm_size)

    @classmethod
    def from_directory(cls, directory: Path, config: TrainConfig) -> Self:
        return cls(config, **json.loads((directory / VOCABULARY_FILE).read_bytes()))

    def save_config(self, directory: Path) -> None:
        vocabulary = {"words": list(self.word_ids), "characters": list(self.character_ids)}
        (directory / VOCABULARY_FILE).write_text(json.dumps(vocabulary))

    def extend_vocabulary(self, windows: Sequence[Sequence[str]]) -> "BiLstmEncoder":
        words = [token.lstrip(" ") for tokens in windows for token in tokens]
        return BiLstmEncoder(
            self.config,
            _append_repeated(self.word_ids, map(str.lower, words)),
            _append_repeated(self.character_ids, "".join(words)),
        )

    def collate_windows(
        self,
        windows: Sequence[Sequence[str]],
        shape_ids: IntArray,
        padded_length: int,
        runtime: Runtime,
    ) -> BiLstmInputs:
        distinct: dict[str, int] = {}
        indices = to_array(
            distinct.setdefault(token.lstrip(" "), len(distinct)) for w in windows for token in w
        )
        word_ids = to_array(map(self.word_ids.get, map(str.lower, distinct), repeat(UNKNOWN_ID)))
        # The words are concatenated, with one padding character around each.
        spelling_lengths = to_array(map(len, distinct))
        offsets = np.repeat(np.arange(len(distinct)), spelling_lengths)
        offsets += np.arange(len(offsets))
        characters = np.full(len(offsets) + len(distinct) + 1, PADDING_ID)
        characters[offsets + 1] = to_array(
            map(self.character_ids.get, "".join(distinct), repeat(UNKNOWN_ID))
        )
        lengths = to_array(map(len, windows))
        return BiLstmInputs(
            pad_rows(word_ids[indices], lengths, padded_length),
            pad_rows(shape_ids, lengths, padded_length),
            pad_rows(indices, lengths, padded_length),
            torch.from_numpy(spelling_lengths),
            torch.from_numpy(characters[offsets[:, None] + np.arange(3)]),
        )

    def forward(self, inputs: BiLstmInputs, lengths: Tensor) -> Tensor:
        word_ids = inputs.word_ids
        if self.training:
            # Word dropout makes the network use context and spelling, as unseen names require.
            is_dropped = torch.rand(word_ids.shape, device=lengths.device) < self.config.dropout / 3
            word_ids = word_ids.masked_fill(is_dropped, UNKNOWN_ID)
        features = [self.word_embeddings(word_ids)]
        if self.config.character_features:
            trigrams = self.character_embeddings(inputs.character_trigrams).flatten(1)
            # Checking the lengths would make the host wait for a GPU.
            spellings = torch.segment_reduce(
                self.character_filters(trigrams),
                "max",
                lengths=inputs.spelling_lengths,
                unsafe=True,
            )
            features.append(nn.functional.embedding(inputs.spelling_indices, spellings))
        if self.config.shape_features:
            features.append(self.shape_embeddings(inputs.shape_ids))
        states: Tensor = self.lstm(self.dropout(torch.cat(features, dim=-1)), lengths)
        return states


def _append_repeated(vocabulary: Iterable[str], occurrences: Iterable[str]) -> list[str]:
    """An item that occurs once stays unknown, and so trains the embedding of unknown items."""
    repeated = [item for item, count in Counter(occurrences).items() if count > 1]
    return list(dict.fromkeys([*vocabulary, *repeated]))
