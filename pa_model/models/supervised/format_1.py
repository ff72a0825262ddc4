"""Migrates a model that was saved in format version 1, in memory."""

import json
import re
from pathlib import Path

import torch

from pa_model.config import TrainConfig
from pa_model.document import Document
from pa_model.inference.pipeline import predict_groups
from pa_model.inference.results import build_documents
from pa_model.models.supervised.bert import Bert, BertConfig
from pa_model.models.supervised.encoder import Weights
from pa_model.models.supervised.tagger import Tagger
from pa_model.models.supervised.transformer import (
    EncoderOptions,
    TransformerEncoder,
    read_tokenizer,
)
from pa_model.text.segmentation import Segmentation, TokenFormat

BERT_SIZES_FILE = "bert.json"

_CONFIG_NAMES = {
    "vocabulary": "vocab_size",
    "positions": "max_position_embeddings",
    "layers": "num_hidden_layers",
    "width": "hidden_size",
    "inner_width": "intermediate_size",
    "heads": "num_attention_heads",
    "epsilon": "layer_norm_eps",
}
_MODULE_NAMES = {
    "words": "word_embeddings",
    "characters": "character_embeddings",
    "filters": "character_filters",
    "shapes": "shape_embeddings",
    "rightward": "forward_lstm",
    "leftward": "backward_lstm",
    "pieces": "word_embeddings",
    "places": "position_embeddings",
    "norm": "embedding_norm",
    "merge": "attention_output",
    "first_norm": "attention_norm",
    "widen": "intermediate",
    "narrow": "output",
    "second_norm": "output_norm",
    "pairs": "pair_scorer",
    "reread": "context_lstm",
    "rivals": "same_type_counts",
}
_HUGGING_FACE_PREFIX = "encoder.backbone.model."
_BOUNDARY_WEIGHT = "decoder.pair_scorer.boundary_distance.weight"
_PROBE_TEXTS = [
    "Tomas Quenby lives in Eldwick.",
    "The plant in Marlow was sold to Norvex.",
    "Police said that the driver was Anna Brixton.",
    "She was born in Talmora, Spain.",
    "He flew from London to Paris, Rome, Madrid and Lisbon.",
    "We improve parsing, tagging and machine translation.",
]
_MIN_PROBE_ERRORS = 2


def build_bert_encoder(directory: Path, config: TrainConfig) -> TransformerEncoder:
    sizes = json.loads((directory / BERT_SIZES_FILE).read_bytes())
    bert_config = BertConfig(**{name: sizes[stored] for stored, name in _CONFIG_NAMES.items()})
    bert = Bert(bert_config, config.dropout, config.mixed_layers)
    return TransformerEncoder(config, bert, read_tokenizer(directory), EncoderOptions())


def migrate_weights(weights: Weights, tagger: Tagger) -> Weights:
    """Return the stored weights as a state dictionary for `tagger`."""
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise ValueError("its weights contain NaN or infinity")
    migrated = {
        name
        if name.startswith(_HUGGING_FACE_PREFIX)
        else re.sub(r"\w+", lambda part: _MODULE_NAMES.get(part[0], part[0]), name): weight
        for name, weight in weights.items()
    }
    if tagger.config.decoder == "arcs":
        migrated[_BOUNDARY_WEIGHT] = torch.zeros_like(tagger.get_parameter(_BOUNDARY_WEIGHT))
    return migrated


def select_segmentation(tagger: Tagger) -> None:
    """Set the segmentation that suits the training data, which version 1 does not describe.

    A model that was trained on a tokenized corpus of sentences includes attached punctuation in
    its entities. Such a model gets its input in that form: tokenized, and sentence by sentence.
    """
    stored = tagger.segmentation
    if (error_count := _count_probe_errors(tagger)) >= _MIN_PROBE_ERRORS:
        tagger.segmentation = Segmentation(token_format=TokenFormat.DETACHED)
        if 2 * _count_probe_errors(tagger) > error_count:
            tagger.segmentation = stored


def _count_probe_errors(tagger: Tagger) -> int:
    """Return how many predicted entities of the probe texts end in punctuation."""
    (prediction,) = predict_groups(tagger, [Document(text=text) for text in _PROBE_TEXTS])
    return sum(
        document.text[entity.end - 1] in ".,"
        for document in build_documents(prediction, tagger.schema)
        for entity in document.entities
    )
