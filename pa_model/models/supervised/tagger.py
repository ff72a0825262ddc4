"""An encoder and a decoder as one network, and the collation of its batches."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from pa_model.config import BILSTM, TrainConfig
from pa_model.inference.network import EncodedWindows
from pa_model.inference.runtime import Runtime
from pa_model.models.supervised.arcs import ArcsDecoder
from pa_model.models.supervised.bilstm import BiLstmEncoder
from pa_model.models.supervised.decoder import Decoder
from pa_model.models.supervised.encoder import Encoder
from pa_model.models.supervised.layers import pad_rows, to_array
from pa_model.models.supervised.rows import RowsDecoder
from pa_model.models.supervised.transformer import TransformerEncoder
from pa_model.schema import Schema
from pa_model.text.examples import Example
from pa_model.text.segmentation import Segmentation
from pa_model.text.shapes import get_shape_ids
from pa_model.text.windows import IntArray


class WindowBatch(NamedTuple):
    encoder_inputs: tuple[Any, ...]
    lengths: Tensor
    """[windows]"""
    boundaries: Tensor
    """[windows, words]"""


class TrainingBatch(NamedTuple):
    windows: WindowBatch
    targets: tuple[Any, ...]


class Tagger(nn.Module):
    def __init__(
        self, config: TrainConfig, schema: Schema, segmentation: Segmentation, encoder: Encoder
    ) -> None:
        super().__init__()
        self.config, self.schema, self.segmentation = config, schema, segmentation
        self.encoder = encoder
        decoder_type = ArcsDecoder if config.decoder == "arcs" else RowsDecoder
        self.decoder: Decoder = decoder_type(config, schema, encoder.width)
        self.runtime = Runtime(use_int8=False)

    @property
    def batch_words(self) -> int:
        return self.runtime.batch_words or self.encoder.cpu_batch_words

    def set_runtime(self, runtime: Runtime) -> Self:
        """Move to the runtime's device. Quantization takes a snapshot of the current weights."""
        self.runtime = runtime
        self.to(runtime.device)
        self.encoder.set_quantization(runtime.use_int8)
        return self

    def collate_windows(self, tokens: Sequence[Sequence[str]], boundaries: IntArray) -> WindowBatch:
        """Return tensors on the CPU. `boundaries` is [words], for all windows in sequence."""
        lengths = to_array(map(len, tokens))
        padded_length = self.runtime.round_up_length(int(lengths.max()))
        detect_caseless = self.segmentation.token_format.is_normalized
        shape_ids = to_array(chain.from_iterable(get_shape_ids(t, detect_caseless) for t in tokens))
        return WindowBatch(
            self.encoder.collate_windows(tokens, shape_ids, padded_length, self.runtime),
            torch.from_numpy(lengths),
            pad_rows(boundaries, lengths, padded_length),
        )

    def collate_examples(self, examples: Sequence[Example]) -> TrainingBatch:
        """Return tensors on the CPU."""
        boundaries = to_array(chain.from_iterable(example.boundaries for example in examples))
        windows = self.collate_windows([example.tokens for example in examples], boundaries)
        targets = self.decoder.collate_targets(examples, windows.boundaries.shape[1])
        return TrainingBatch(windows, targets)

    def encode_batch(self, batch: WindowBatch) -> EncodedWindows:
        use_bfloat16 = self.runtime.use_bfloat16 and self.config.encoder != BILSTM
        with torch.autocast(self.runtime.device.type, torch.bfloat16, enabled=use_bfloat16):
            states = self.encoder(batch.encoder_inputs, batch.lengths).float()
        inside_forbidden = batch.boundaries > int(self.segmentation.max_entity_boundary)
        return EncodedWindows(states, batch.lengths, batch.boundaries, inside_forbidden)

    def encode_windows(
        self, tokens: Sequence[Sequence[str]], boundaries: IntArray
    ) -> EncodedWindows:
        batch = self.collate_windows(tokens, boundaries)
        return self.encode_batch(self.runtime.copy_to_device(batch))

    def forward(self, batch: TrainingBatch) -> Tensor:
        """Return the sum of the examples' losses. `batch` is on the runtime's device."""
        encoded = self.encode_batch(batch.windows)
        return self.decoder.compute_loss(encoded, batch.targets, self.runtime)

    @torch.no_grad()
    def copy_weights_from(self, previous: "Tagger") -> None:
        """Copy a previous network's weights. Those of added labels and words stay as they are."""
        weights = self.state_dict()
        for name, weight in previous.state_dict().items():
            weights[name][tuple(map(slice, weight.shape))] = weight


def create_encoder(config: TrainConfig) -> Encoder:
    """Return an untrained BiLSTM, or a pretrained transformer."""
    if config.encoder == BILSTM:
        return BiLstmEncoder(config)
    return TransformerEncoder.from_pretrained(config)
