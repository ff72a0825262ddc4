"""BERT without padding, and without the seconds that importing transformers takes."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from pa_model.models.supervised.backbone import CONFIG_FILE, Backbone, SequenceLayout
from pa_model.models.supervised.encoder import Weights
from pa_model.models.supervised.layers import Dropout

if TYPE_CHECKING:
    from pa_model.models.supervised.quantization import QuantizedBert

MAX_DROPOUT = 0.1
"""The rate that these models were pretrained with."""
QUANTIZATION_TOLERANCE = 0.2
"""The maximum error of the int8 hidden states, relative to their standard deviation."""
_PROBE_LENGTH = 64

_EMBEDDING_NAMES = {
    "word_embeddings.weight": "word_embeddings.weight",
    "position_embeddings.weight": "position_embeddings.weight",
    "embedding_norm.weight": "LayerNorm.weight",
    "embedding_norm.bias": "LayerNorm.bias",
}
_LAYER_NAMES = {
    "query_key_value": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "attention_output": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "intermediate": ["intermediate.dense"],
    "output": ["output.dense"],
    "output_norm": ["output.LayerNorm"],
}
_TOKEN_TYPE_NAME = "model.embeddings.token_type_embeddings.weight"
# cuDNN's attention, the default on recent GPUs, builds a plan for each new shape.
_GPU_ATTENTION_BACKENDS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class BertConfig(BaseModel):
    """The fields of Hugging Face's configuration. Validation fails for other architectures."""

    model_config = ConfigDict(frozen=True)

    model_type: Literal["bert"] = "bert"
    hidden_act: Literal["gelu"] = "gelu"
    is_decoder: Literal[False] = False
    vocab_size: int
    max_position_embeddings: int
    type_vocab_size: int = 1
    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    layer_norm_eps: float


class _UninitializedLinear(nn.Linear):
    def reset_parameters(self) -> None:
        """Sampling weights that are then overwritten would only slow loading."""


class BertLayer(nn.Module):
    def __init__(self, config: BertConfig, dropout: Dropout) -> None:
        super().__init__()
        width = config.hidden_size
        self.head_count = config.num_attention_heads
        self.dropout = dropout
        self.query_key_value = _UninitializedLinear(width, 3 * width)
        self.attention_output = _UninitializedLinear(width, width)
        self.attention_norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.intermediate = _UninitializedLinear(width, config.intermediate_size)
        self.output = _UninitializedLinear(config.intermediate_size, width)
        self.output_norm = nn.LayerNorm(width, config.layer_norm_eps)

    def forward(self, states: Tensor, blocks: list[tuple[int, int]], bias: Tensor | None) -> Tensor:
        """[subwords, width] -> [subwords, width]. `bias` masks padding: [windows, 1, 1, length]"""
        projected = self.query_key_value(states)
        if projected.is_cpu:
            # A CPU's attention is three times as slow in bfloat16.
            with torch.autocast("cpu", enabled=False):
                context = self._compute_attention(projected.float(), blocks, bias)
        else:
            with sdpa_kernel(_GPU_ATTENTION_BACKENDS):
                context = self._compute_attention(projected, blocks, bias)
        states = self.attention_norm(states + self.dropout(self.attention_output(context)))
        # In place, as these are the largest tensors and allocation is slow.
        activate = nn.functional.gelu if self.training else torch.ops.aten.gelu_
        inner = activate(self.intermediate(states))
        output: Tensor = self.output_norm(states + self.dropout(self.output(inner)))
        return output

    def _compute_attention(
        self, projected: Tensor, blocks: list[tuple[int, int]], bias: Tensor | None
    ) -> Tensor:
        """[subwords, 3 * width] -> [subwords, width]"""
        sizes = [count * length for count, length in blocks]
        contexts = []
        for part, block in zip(projected.split(sizes), blocks, strict=True):
            query, key, value = part.view(*block, 3, self.head_count, -1).permute(2, 0, 3, 1, 4)
            context = nn.functional.scaled_dot_product_attention(query, key, value, bias)
            contexts.append(context.transpose(1, 2).reshape(len(part), -1))
        return torch.cat(contexts) if len(contexts) > 1 else contexts[0]


class Bert(Backbone):
    supports_packing = True

    def __init__(self, config: BertConfig, dropout: float, mixed_layer_count: int) -> None:
        super().__init__()
        self.config, self.mixed_layer_count = config, mixed_layer_count
        self.width, self.position_count = config.hidden_size, config.max_position_embeddings
        self.dropout = Dropout(min(dropout, MAX_DROPOUT))
        self.word_embeddings: nn.Embedding = nn.Embedding.from_pretrained(
            torch.empty(config.vocab_size, self.width)
        )
        self.position_embeddings = nn.Embedding.from_pretrained(
            torch.empty(self.position_count, self.width)
        )
        self.embedding_norm = nn.LayerNorm(self.width, config.layer_norm_eps)
        self.layers = nn.ModuleList(
            BertLayer(config, self.dropout) for _ in range(config.num_hidden_layers)
        )
        self.quantized: QuantizedBert | None = None

    def get_embeddings(self) -> nn.Embedding:
        return self.word_embeddings

    def get_layers(self) -> list[nn.Module]:
        return list(self.layers)

    def forward(self, inputs: Tensor, layout: SequenceLayout) -> Tensor:
        states = self.embedding_norm(inputs + self.position_embeddings(layout.positions))
        if self.quantized:
            return self.quantized.run_layers(states, layout.blocks)
        bias = None if layout.mask is None else layout.mask[:, None, None].float().log()
        outputs: list[Tensor] = [self.dropout(states)]
        for layer in self.layers:
            outputs = [*outputs, layer(outputs[-1], layout.blocks, bias)][-self.mixed_layer_count :]
        return sum(outputs[1:], outputs[0])

    @torch.no_grad()
    def set_quantization(self, enabled: bool) -> None:
        """Some encoders, such as RoBERTa, have outlier features that int8 cannot represent."""
        self.quantized = None
        if not enabled:
            return
        from pa_model.models.supervised.quantization import QuantizedBert

        length = min(_PROBE_LENGTH, self.position_count)
        inputs = self.word_embeddings(torch.linspace(0, self.config.vocab_size - 1, length).long())
        layout = SequenceLayout([(1, length)], torch.arange(length), None)
        expected = self(inputs, layout)
        self.quantized = QuantizedBert(self.get_layers(), self.width, self.mixed_layer_count)
        error = (self(inputs, layout) - expected).norm() / (expected - expected.mean(0)).norm()
        if not error < QUANTIZATION_TOLERANCE:
            self.quantized = None

    def save_config(self, directory: Path) -> None:
        config = self.config.model_copy(update={"type_vocab_size": 1})
        (directory / CONFIG_FILE).write_text(config.model_dump_json(indent=1))

    def export_weights(self, weights: Weights) -> Weights:
        exported = {_TOKEN_TYPE_NAME: torch.zeros(1, self.width)}
        for name, stored_names in self._map_names().items():
            exported |= zip(stored_names, weights[name].chunk(len(stored_names)), strict=True)
        return exported

    def import_weights(self, weights: Weights) -> Weights:
        imported = {
            name: torch.cat([weights[n] for n in names]) if len(names) > 1 else weights[names[0]]
            for name, names in self._map_names().items()
        }
        # RoBERTa skips its first positions. A window is one segment, so its token type is 0.
        positions = imported["position_embeddings.weight"][-self.position_count :]
        return imported | {"position_embeddings.weight": positions + weights[_TOKEN_TYPE_NAME][0]}

    def _map_names(self) -> dict[str, list[str]]:
        """Return for each parameter the names of the Hugging Face tensors that it concatenates."""
        names = {name: [f"model.embeddings.{stored}"] for name, stored in _EMBEDDING_NAMES.items()}
        return names | {
            f"layers.{index}.{name}.{kind}": [
                f"model.encoder.layer.{index}.{p}.{kind}" for p in parts
            ]
            for index in range(len(self.layers))
            for name, parts in _LAYER_NAMES.items()
            for kind in ("weight", "bias")
        }
