"""Reads and writes a tagger's weights and encoder files."""

from pathlib import Path

from safetensors.torch import load_file, save

from pa_model.config import BILSTM
from pa_model.models.manifest import Manifest, describe_damage
from pa_model.models.storage import (
    ENCODER_DIRECTORY,
    WEIGHTS_FILE,
    write_model_directory,
)
from pa_model.models.supervised import format_1
from pa_model.models.supervised.bilstm import BiLstmEncoder
from pa_model.models.supervised.encoder import Encoder, convert_weights
from pa_model.models.supervised.tagger import Tagger
from pa_model.models.supervised.transformer import TransformerEncoder

_ENCODER_PREFIX = "encoder."


def write_tagger(directory: Path, tagger: Tagger, manifest: Manifest) -> None:
    weights = convert_weights(tagger.state_dict(), _ENCODER_PREFIX, tagger.encoder.export_weights)
    with write_model_directory(directory, manifest) as staging_directory:
        (staging_directory / ENCODER_DIRECTORY).mkdir()
        tagger.encoder.save_config(staging_directory / ENCODER_DIRECTORY)
        # Copies, because safetensors rejects tensors that share memory.
        copies = {name: weight.to("cpu", copy=True) for name, weight in weights.items()}
        (staging_directory / WEIGHTS_FILE).write_bytes(save(copies))


def read_tagger(directory: Path, manifest: Manifest) -> Tagger:
    """Return the tagger in evaluation mode, on the CPU and in float32.

    The caller verifies the checksums first.

    Raises:
        ModelError: A file is missing or damaged.
    """
    try:
        encoder = _build_encoder(directory / ENCODER_DIRECTORY, manifest)
        tagger = Tagger(manifest.config, manifest.labels, manifest.segmentation, encoder).eval()
        weights = load_file(directory / WEIGHTS_FILE)
        if manifest.format_version == 1:
            tagger.load_state_dict(format_1.migrate_weights(weights, tagger))
            format_1.select_segmentation(tagger)
        else:
            tagger.load_state_dict(
                convert_weights(weights, _ENCODER_PREFIX, encoder.import_weights)
            )
    except Exception as error:  # tokenizers raises the base class.
        raise describe_damage(directory, error) from error
    return tagger


def _build_encoder(directory: Path, manifest: Manifest) -> Encoder:
    if manifest.config.encoder == BILSTM:
        return BiLstmEncoder.from_directory(directory, manifest.config)
    if (directory / format_1.BERT_SIZES_FILE).exists():
        return format_1.build_bert_encoder(directory, manifest.config)
    return TransformerEncoder.from_directory(directory, manifest.config)
