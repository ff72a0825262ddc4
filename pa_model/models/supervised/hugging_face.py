"""Downloads pretrained encoders, and runs those that do not have BERT's architecture."""

from pathlib import Path
from typing import Any, Self

import torch
from pydantic import ValidationError
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights

from pa_model.config import TrainConfig
from pa_model.errors import ModelError
from pa_model.models.hub import prepare_hub
from pa_model.models.supervised.backbone import Backbone, SequenceLayout
from pa_model.models.supervised.bert import Bert, BertConfig
from pa_model.models.supervised.encoder import Weights
from pa_model.models.supervised.layers import Dropout

_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
_PROBE_LENGTH = 4


class HuggingFaceBackbone(Backbone):
    """Any encoder that transformers implements.

    In a pre-norm encoder such as ModernBERT, only the last layer's output is normalized, and the
    others have values in the thousands. `normalizes_layers` standardizes each before the sum.
    """

    supports_packing = False

    def __init__(self, model: Any, config: TrainConfig, normalizes_layers: bool) -> None:
        super().__init__()
        self.model, self.normalizes_layers = model, normalizes_layers
        self.mixed_layer_count = config.mixed_layers
        self.width = model.config.hidden_size
        # Some architectures reserve two positions.
        self.position_count = getattr(model.config, "max_position_embeddings", 512) - 2
        if getattr(model, "pooler", None) is not None:
            model.pooler = None
        for module in list(model.modules()):
            for name, child in list(module.named_children()):
                if isinstance(child, nn.Dropout):
                    setattr(module, name, Dropout(min(child.p, config.dropout)))

    @classmethod
    def from_directory(cls, directory: Path, config: TrainConfig, normalizes_layers: bool) -> Self:
        stored = AutoConfig.from_pretrained(directory, trust_remote_code=False)
        with no_init_weights():
            model = AutoModel.from_config(stored, dtype=torch.float32, trust_remote_code=False)
        return cls(model, config, normalizes_layers)

    def get_embeddings(self) -> nn.Embedding:
        embeddings: nn.Embedding = self.model.get_input_embeddings()
        return embeddings

    def get_layers(self) -> list[nn.Module]:
        return list(next((m for m in self.model.modules() if isinstance(m, nn.ModuleList)), []))

    def forward(self, inputs: Tensor, layout: SequenceLayout) -> Tensor:
        output = self.model(
            inputs_embeds=inputs.unflatten(0, layout.blocks[0]),
            attention_mask=layout.mask,
            output_hidden_states=True,
        )
        states = torch.stack(output.hidden_states[-self.mixed_layer_count :])
        if self.normalizes_layers:
            states = nn.functional.layer_norm(states, states.shape[-1:])
        return states.sum(0).flatten(0, 1)

    def export_weights(self, weights: Weights) -> Weights:
        # Weights that were split from a fused tensor are strided, which safetensors rejects.
        return {name: weight.contiguous() for name, weight in weights.items()}

    def save_config(self, directory: Path) -> None:
        self.model.config.save_pretrained(directory)


def load_pretrained_encoder(config: TrainConfig) -> tuple[Backbone, Tokenizer]:
    """Load `config.encoder` from a directory or the Hugging Face Hub.

    Raises:
        ModelError: It cannot be loaded, is incomplete, or is no encoder.
    """
    name = config.encoder
    prepare_hub()
    try:
        model, loading_info = AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    except Exception as error:  # transformers and safetensors raise many types.
        raise ModelError(
            f"cannot load the encoder {name}: {_summarize_error(error)}\n"
            "Give a Hugging Face name or a directory, or use the preset `fast`, which needs no "
            "download."
        ) from error
    if missing := [key for key in loading_info["missing_keys"] if not key.startswith("pooler.")]:
        raise ModelError(f"the encoder {name} has no weights for {min(missing)}; choose another")
    if model.config.is_encoder_decoder:
        raise ModelError(f"{name} is a sequence-to-sequence model; choose an encoder like BERT")
    try:
        backbone = _build_backbone(model, config).eval()
        _run_probe(backbone)
    except Exception as error:  # A training job would retry any other type than ArcloopError.
        raise ModelError(
            f"{name} cannot encode subwords ({_summarize_error(error)}); "
            "choose an encoder like BERT"
        ) from error
    return backbone, _load_tokenizer(name, backbone.get_embeddings().num_embeddings)


def _load_tokenizer(name: str, embedding_count: int) -> Tokenizer:
    remedy = "choose an encoder that has a tokenizer.json, or the preset `multilingual`"
    try:
        tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise ModelError(
            f"cannot load the tokenizer of {name} ({_summarize_error(error)}); {remedy}"
        ) from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ModelError(f"the tokenizer of {name} exists only as Python code; {remedy}")
    # Without its files, transformers builds a tokenizer that has only the special tokens.
    if 2 * len(tokenizer) < embedding_count:
        raise ModelError(
            f"the tokenizer of {name} has {len(tokenizer):,} tokens for {embedding_count:,} "
            "embeddings, so its files are missing. Add them to the directory, or train again with "
            "network access to complete the download."
        )
    backend: Tokenizer = tokenizer.backend_tokenizer
    return backend


@torch.no_grad()
def _run_probe(backbone: Backbone) -> None:
    """Raise an exception unless `backbone` maps subword embeddings to one state each."""
    mask = torch.ones(1, _PROBE_LENGTH, dtype=torch.bool)
    layout = SequenceLayout([(1, _PROBE_LENGTH)], torch.arange(_PROBE_LENGTH), mask)
    states = backbone(backbone.get_embeddings()(layout.positions), layout)
    states.view(_PROBE_LENGTH, backbone.width)


def _summarize_error(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _build_backbone(model: Any, config: TrainConfig) -> Backbone:
    fields = model.config.to_dict()
    if fields["model_type"] in _ROBERTA_TYPES:
        # RoBERTa is BERT with positions that start after the padding index.
        position_count = fields["max_position_embeddings"] - fields["pad_token_id"] - 1
        fields |= {"model_type": "bert", "max_position_embeddings": position_count}
    try:
        bert = Bert(BertConfig.model_validate(fields), config.dropout, config.mixed_layers)
    except ValidationError:
        return HuggingFaceBackbone(model, config, normalizes_layers=True)
    bert.load_state_dict(bert.import_weights(model.state_dict(prefix="model.")))
    return bert
