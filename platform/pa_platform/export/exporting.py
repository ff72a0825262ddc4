"""Copies a model to a directory, and adds its card."""

import shutil
from pathlib import Path

from pa_model.atomic import write_atomically
from pa_model.errors import InputError
from pa_model.models.loading import load_model, read_model_definition
from pa_model.models.manifest import MANIFEST_FILE, TeacherManifest
from pa_model.models.storage import (
    ENCODER_DIRECTORY,
    MODEL_CARD_FILE,
    WEIGHTS_FILE,
    check_can_save,
    verify_checksums,
)
from pa_platform.export.model_card import render_model_card
from pa_platform.export.run_record import RunRecord, fetch_run_record
from pa_platform.registry.client import open_registry
from pa_platform.registry.location import locate_model
from pa_platform.registry.references import ModelReference, is_model_path
from pa_platform.settings import load_settings


def export_model(reference: str, output_directory: Path) -> str:
    """Write the model that `reference` names to `output_directory`, and return its full name.

    Raises:
        InputError: `output_directory` is the model's own directory, or inside it.
        ModelError: There is no such model, or it is damaged or was pruned.
        StorageError: `output_directory` holds other files than a model's, or cannot be written.
        ServiceError: MLflow is unavailable.
    """
    check_can_save(output_directory)
    location = locate_model(reference)
    source = location.directory
    if output_directory.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{output_directory} is part of the model. Give --out another directory.")
    manifest = read_model_definition(source)
    record = RunRecord()
    if not is_model_path(reference):
        registry = open_registry(load_settings())
        record = fetch_run_record(
            registry.resolve_version(ModelReference.parse_text(location.name))
        )
    card = render_model_card(location.name, manifest, record)
    with write_atomically(output_directory) as directory:
        if isinstance(manifest, TeacherManifest):
            load_model(source).save(directory)
        else:
            verify_checksums(source, manifest)
            shutil.copytree(source / ENCODER_DIRECTORY, directory / ENCODER_DIRECTORY)
            for name in (WEIGHTS_FILE, MANIFEST_FILE):
                shutil.copyfile(source / name, directory / name)
        (directory / MODEL_CARD_FILE).write_text(card, "utf-8")
    return location.name
