"""The settings of a training run, and the presets that fill them in."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from pa_model.document import Document
from pa_model.errors import InputError

Preset = Literal["paper", "fast", "small", "base", "multilingual"]

BILSTM = "bilstm"
"""The name of the paper's encoder, which needs no download."""

MAX_NON_ASCII_RATIO = 0.01
"""Text with a higher ratio of non-ASCII letters gets the multilingual preset."""


class TrainConfig(BaseModel):
    """Settings for `train`. An omitted setting comes from the preset, then from the default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    preset: Preset | None = None
    """None selects one from the text and the hardware."""
    seed: int = Field(default=0, ge=0, lt=2**32)

    encoder: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """A Hugging Face name, a local directory, or "bilstm"."""
    decoder: Literal["arcs", "rows"] = "arcs"
    window: int = Field(default=128, ge=8)
    """The maximum number of words that are encoded together, which bounds a relation's length."""
    hidden_size: int = Field(default=256, ge=8, multiple_of=8)
    """The width of the `arcs` decoder."""
    attention_size: int = Field(default=64, ge=1)
    lstm_size: int = Field(default=200, ge=1)
    """The width of each direction of the BiLSTM."""
    mixed_layers: int = Field(default=4, ge=1)
    """The number of top transformer layers that are summed into a word vector."""
    character_features: bool = True
    shape_features: bool = True
    position_attention: bool = True
    self_matching: bool = True
    symmetric: tuple[str, ...] = ()
    """The relation labels that have no direction."""

    epochs: int | None = Field(default=None, ge=1)
    """None means `usual_epochs`, clamped between `min_steps` and `max_steps`."""
    usual_epochs: int = Field(default=15, ge=1)
    min_steps: int = Field(default=300, ge=1)
    max_steps: int = Field(default=12_000, ge=1)
    batch_size: int = Field(default=8, ge=1)
    """The maximum number of windows in a step, over all workers."""
    batch_words: int = Field(default=320, ge=1)
    """The maximum number of words in a step, over all workers."""
    learning_rate: float = Field(default=1e-3, gt=0)
    encoder_learning_rate: float | None = Field(default=None, gt=0)
    """For a transformer's top layer. None scales it to the transformer's width."""
    frozen_share: float = Field(default=0.0, ge=0, le=1)
    """The fraction of a transformer's layers, from the bottom, that is not trained."""
    optimizer: Literal["adamw", "adam"] = "adamw"
    """"adamw" warms up, decays and clips. "adam" is the paper's: a constant rate, with L2."""
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    mention_swap: float = Field(default=0.4, ge=0, le=1)
    """The probability that training replaces a mention with another of its type."""
    lowercase_rate: float = Field(default=0.08, ge=0, le=1)
    """The probability that training converts a window to lower case."""
    concatenation_rate: float = Field(default=0.2, ge=0, le=1)
    """The probability that training concatenates the windows of a batch in pairs."""

    @model_validator(mode="before")
    @classmethod
    def _drop_none_values(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        defaults = {name for name, field in cls.model_fields.items() if field.default is not None}
        return {k: v for k, v in given.items() if v is not None or k not in defaults}

    @model_serializer(mode="wrap")
    def _dump_explicit_settings(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # Otherwise a round trip would make the defaults explicit, and override the preset.
        return {k: v for k, v in dump(self).items() if k in self.model_fields_set}


ARCHITECTURE_SETTINGS = (
    "preset",
    "encoder",
    "decoder",
    "window",
    "hidden_size",
    "attention_size",
    "lstm_size",
    "mixed_layers",
    "character_features",
    "shape_features",
    "position_attention",
    "self_matching",
)
"""The settings that a warm start cannot change."""

PRESETS: dict[Preset, TrainConfig] = {
    "paper": TrainConfig(
        encoder=BILSTM,
        decoder="rows",
        window=96,
        shape_features=False,
        usual_epochs=30,
        min_steps=3000,  # Its rows show hardly any tails in the first thousand steps.
        max_steps=40_000,
        batch_size=3,  # A sentence gives five or six rows, so this is the paper's 16.
        optimizer="adam",
        weight_decay=1e-3 / 3,  # Eq. 8 sums the loss over a batch, and training averages it.
        dropout=0.3,
        mention_swap=0.0,
        lowercase_rate=0.0,
        concatenation_rate=0.0,
    ),
    "fast": TrainConfig(
        encoder=BILSTM,
        lstm_size=128,
        hidden_size=128,
        usual_epochs=40,
        min_steps=600,
        max_steps=30_000,
        learning_rate=3e-3,
        dropout=0.45,
        lowercase_rate=0.15,  # Without pretraining, capitalization is its main cue for names.
    ),
    "small": TrainConfig(),
    "base": TrainConfig(encoder="FacebookAI/roberta-base", usual_epochs=10, frozen_share=0.25),
    "multilingual": TrainConfig(
        encoder="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", frozen_share=0.34
    ),
}


def resolve_config(config: TrainConfig | None, documents: Sequence[Document]) -> TrainConfig:
    """Select the preset for `documents` and fill in its values. Idempotent."""
    config = config or TrainConfig()
    preset = config.preset or _select_preset(config, documents)
    return TrainConfig(**{**dict(PRESETS[preset]), **config.model_dump(), "preset": preset})


def can_warm_start(config: TrainConfig | None, previous_config: TrainConfig) -> bool:
    """Return whether the explicit settings of `config` fit the previous model's network."""
    explicit = config.model_dump(exclude_none=True) if config else {}
    return all(
        explicit[name] == getattr(previous_config, name)
        for name in ARCHITECTURE_SETTINGS
        if name in explicit
    )


def resolve_warm_start_config(
    config: TrainConfig | None, previous_config: TrainConfig
) -> TrainConfig:
    """Return `previous_config`, overridden by the explicit settings of `config`.

    Raises:
        InputError: `config` changes one of `ARCHITECTURE_SETTINGS`.
    """
    if not can_warm_start(config, previous_config):
        raise InputError(
            f"a warm start cannot change any of {', '.join(ARCHITECTURE_SETTINGS)}. Omit these "
            f"settings, or train without the previous model (preset {previous_config.preset})."
        )
    explicit = config.model_dump(exclude_none=True) if config else {}
    return TrainConfig(**{**dict(previous_config), "epochs": None, **explicit})


def _select_preset(config: TrainConfig, documents: Sequence[Document]) -> Preset:
    if "encoder" in config.model_fields_set:
        return "fast" if config.encoder == BILSTM else "small"
    sample = documents[:: max(1, len(documents) // 1000)]
    letters = [c for document in sample for c in document.text[:2000] if c.isalpha()]
    if sum(not c.isascii() for c in letters) > MAX_NON_ASCII_RATIO * len(letters):
        return "multilingual"
    import torch

    return "base" if torch.cuda.is_available() else "small"
