"""Finds the directory of the model that a command-line argument names."""

from dataclasses import dataclass
from pathlib import Path

from pa_model.errors import ModelError
from pa_model.labels import LABEL_FILE_SUFFIXES
from pa_platform.registry.client import open_registry
from pa_platform.registry.references import ModelReference, is_model_path
from pa_platform.settings import load_settings


@dataclass(frozen=True)
class ModelLocation:
    directory: Path
    """What `load_model` takes: a directory, or a label file."""
    name: str
    """`name/version`, or the name of the directory or file."""


def locate_model(reference: str) -> ModelLocation:
    """Locate a model. A model given as a path needs neither MLflow nor a workspace.

    Args:
        reference: A directory, a label file, `name`, `name@alias` or `name/version`.

    Raises:
        ModelError: There is no such model, or its weights were pruned.
        ServiceError: MLflow is unavailable.
    """
    if is_model_path(reference):
        directory = Path(reference).resolve()
        return ModelLocation(directory, directory.name)
    if Path(reference).suffix.lower() in LABEL_FILE_SUFFIXES:
        raise ModelError(f"there is no label file {reference!r}.")
    parsed = ModelReference.parse_text(reference)
    version = open_registry(load_settings(), parsed.name).resolve_version(parsed)
    return ModelLocation(version.get_directory(), version.full_name)
