"""A pretrained transformer as an encoder. A word's vector is the mean of its subwords."""

from collections.abc import Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, ValidationError
from tokenizers import Tokenizer
from torch import Tensor, nn

from pa_model.config import TrainConfig
from pa_model.errors import InputError
from pa_model.inference.runtime import Runtime
from pa_model.inference.tables import expand_ranges
from pa_model.models.supervised.backbone import CONFIG_FILE, Backbone, SequenceLayout
from pa_model.models.supervised.bert import Bert, BertConfig
from pa_model.models.supervised.encoder import Encoder, Weights, convert_weights
from pa_model.models.supervised.layers import make_length_mask, pad_rows, to_array
from pa_model.models.supervised.shared_subwords import (
    SharedSubwordInputs,
    SharedSubwordLayer,
    collate_shared_subwords,
)
from pa_model.models.supervised.subwords import SubwordMode, SubwordTokenizer
from pa_model.text.shapes import SHAPE_COUNT
from pa_model.text.windows import IntArray

TOKENIZER_FILE = "tokenizer.json"
OPTIONS_FILE = "options.json"
LAYER_RATE_DECAY = 0.9
_BACKBONE_PREFIX = "backbone."


class EncoderOptions(BaseModel):
    """How a model uses its transformer. The defaults describe a model that has no options file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    subword_mode: SubwordMode = SubwordMode.WORDS
    normalizes_layers: bool = False
    """See `HuggingFaceBackbone`."""


class TransformerInputs(NamedTuple):
    subword_ids: Tensor
    """[subwords]"""
    shape_ids: Tensor
    """[subwords]: 0 for special tokens and padding."""
    layout: SequenceLayout
    word_subwords: Tensor
    """The indices of the subwords of each word, in order. A shared subword is repeated."""
    word_offsets: Tensor
    """[windows, words]: where each word starts in `word_subwords`."""
    shared_subwords: SharedSubwordInputs | None
    """None if each subword lies within one word."""


class TransformerEncoder(Encoder):
    cpu_batch_words = 384

    def __init__(
        self, config: TrainConfig, backbone: Backbone, tokenizer: Tokenizer, options: EncoderOptions
    ) -> None:
        super().__init__()
        self.config, self.options = config, options
        self.backbone = backbone
        self.width = backbone.width
        self.subwords = SubwordTokenizer(tokenizer, backbone.position_count, options.subword_mode)
        if config.window > self.subwords.max_length:
            raise InputError(
                f"encoder {config.encoder} takes at most {self.subwords.max_length} subwords, "
                f"fewer than a window of {config.window} words; lower the setting `window`"
            )
        embedding_size = backbone.get_embeddings().embedding_dim
        self.shared_subword_layer = None
        if options.subword_mode is SubwordMode.RUNNING_TEXT:
            self.shared_subword_layer = SharedSubwordLayer(self.width, embedding_size)
        self.shape_embeddings = None
        if config.shape_features and self.subwords.is_uncased:
            zeros = torch.zeros(SHAPE_COUNT + 1, embedding_size)
            self.shape_embeddings = nn.Embedding.from_pretrained(zeros, freeze=False)
        # The embeddings stay frozen, since most subwords are not in the training data.
        layers = backbone.requires_grad_(False).get_layers()
        for layer in layers[int(config.frozen_share * len(layers)) :]:
            layer.requires_grad_(True)
        self._output_scale = min(config.mixed_layers, len(layers) + 1) ** -0.5

    @classmethod
    def from_pretrained(cls, config: TrainConfig) -> Self:
        from pa_model.models.supervised.hugging_face import load_pretrained_encoder

        backbone, tokenizer = load_pretrained_encoder(config)
        options = EncoderOptions(
            subword_mode=SubwordMode.RUNNING_TEXT, normalizes_layers=not isinstance(backbone, Bert)
        )
        return cls(config, backbone, tokenizer, options)

    @classmethod
    def from_directory(cls, directory: Path, config: TrainConfig) -> Self:
        options = EncoderOptions()
        if (directory / OPTIONS_FILE).exists():
            options = EncoderOptions.model_validate_json((directory / OPTIONS_FILE).read_bytes())
        try:
            bert_config = BertConfig.model_validate_json((directory / CONFIG_FILE).read_bytes())
        except ValidationError:
            from pa_model.models.supervised.hugging_face import HuggingFaceBackbone

            backbone: Backbone = HuggingFaceBackbone.from_directory(
                directory, config, options.normalizes_layers
            )
        else:
            backbone = Bert(bert_config, config.dropout, config.mixed_layers)
        return cls(config, backbone, read_tokenizer(directory), options)

    def save_config(self, directory: Path) -> None:
        self.backbone.save_config(directory)
        (directory / TOKENIZER_FILE).write_text(self.subwords.tokenizer.to_str(), "utf-8")
        (directory / OPTIONS_FILE).write_text(self.options.model_dump_json(indent=1))

    def count_positions(self, tokens: Sequence[str]) -> int:
        return sum(map(len, self.subwords.encode_words(tokens).ids))

    def get_learning_rates(self) -> dict[nn.Parameter, float]:
        top_rate = self.config.encoder_learning_rate or min(1e-3, 3e-4 * (384 / self.width) ** 1.75)
        rates = dict.fromkeys(self.backbone.parameters(), top_rate)
        for depth, layer in enumerate(reversed(self.backbone.get_layers())):
            rates |= dict.fromkeys(layer.parameters(), top_rate * LAYER_RATE_DECAY**depth)
        return rates

    def set_quantization(self, enabled: bool) -> None:
        self.backbone.set_quantization(enabled)

    def export_weights(self, weights: Weights) -> Weights:
        return convert_weights(weights, _BACKBONE_PREFIX, self.backbone.export_weights)

    def import_weights(self, weights: Weights) -> Weights:
        return convert_weights(weights, _BACKBONE_PREFIX, self.backbone.import_weights)

    def collate_windows(
        self,
        windows: Sequence[Sequence[str]],
        shape_ids: IntArray,
        padded_length: int,
        runtime: Runtime,
    ) -> TransformerInputs:
        # A unit is a word, or the special tokens before or after a window.
        units: list[list[int]] = []
        continuing_units: list[int] = []
        for ids, continuations in map(self.subwords.encode_words, windows):
            continuing_units += [len(units) + 1 + index for index in continuations]
            units += [self.subwords.prefix_ids, *ids, self.subwords.suffix_ids]
        unit_sizes = to_array(map(len, units))
        word_counts = to_array(map(len, windows))
        unit_ends = (word_counts + 2).cumsum()
        _, word_units = expand_ranges(unit_ends - word_counts - 1, unit_ends - 1)
        unit_shapes = np.zeros_like(unit_sizes)
        unit_shapes[word_units] = shape_ids + 1

        sizes = np.add.reduceat(unit_sizes, unit_ends - word_counts - 2)
        layout, indices = self._make_layout(sizes, runtime)
        subword_ids, subword_shapes = np.zeros((2, len(layout.positions)), dtype=np.int64)
        subword_ids[indices] = to_array(chain.from_iterable(units))
        subword_shapes[indices] = unit_shapes.repeat(unit_sizes)

        is_continuation = np.zeros(len(units), dtype=bool)
        is_continuation[continuing_units] = True
        word_sizes = (unit_sizes + is_continuation)[word_units]
        word_ends = unit_sizes.cumsum()[word_units]
        _, word_subwords = expand_ranges(word_ends - word_sizes, word_ends)
        # Padding gets an empty bag, whose mean is zero.
        bag_sizes = pad_rows(word_sizes, word_counts, padded_length)
        shared_subwords = None
        if continuing_units:
            shared_subwords = collate_shared_subwords(
                windows, is_continuation[word_units], padded_length, self.subwords
            )
        return TransformerInputs(
            torch.from_numpy(subword_ids),
            torch.from_numpy(subword_shapes),
            layout,
            torch.from_numpy(indices[word_subwords]),
            bag_sizes.flatten().cumsum(0).view_as(bag_sizes) - bag_sizes,
            shared_subwords,
        )

    def forward(self, inputs: TransformerInputs, lengths: Tensor) -> Tensor:
        embeddings = self.backbone.get_embeddings()(inputs.subword_ids)
        if self.shape_embeddings is not None:
            embeddings = embeddings + self.shape_embeddings(inputs.shape_ids)
        states = self.backbone(embeddings, inputs.layout).float() * self._output_scale
        words = nn.functional.embedding_bag(
            inputs.word_subwords, states, inputs.word_offsets.flatten(), mode="mean"
        )
        if inputs.shared_subwords and self.shared_subword_layer:
            words = self.shared_subword_layer(
                words, inputs.shared_subwords, self.backbone.get_embeddings()
            )
        return words.view(*inputs.word_offsets.shape, -1)

    def _make_layout(self, sizes: IntArray, runtime: Runtime) -> tuple[SequenceLayout, IntArray]:
        """Return the layout of windows with `sizes` subwords, and each subword's index in it."""
        windows, positions = expand_ranges(np.zeros_like(sizes), sizes)
        if runtime.pack_windows and self.backbone.supports_packing:
            blocks = [(len(list(run)), size) for size, run in groupby(sizes.tolist())]
            return SequenceLayout(blocks, torch.from_numpy(positions), None), np.arange(
                len(windows)
            )
        length = min(runtime.round_up_length(int(sizes.max())), self.backbone.position_count)
        mask = make_length_mask(torch.from_numpy(sizes), length)
        padded_positions = torch.arange(length).repeat(len(sizes))
        layout = SequenceLayout([(len(sizes), length)], padded_positions, mask)
        return layout, windows * length + positions


def read_tokenizer(directory: Path) -> Tokenizer:
    tokenizer: Tokenizer = Tokenizer.from_buffer((directory / TOKENIZER_FILE).read_bytes())
    return tokenizer
