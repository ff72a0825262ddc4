"""Wraps a saved model as an MLflow model that loads without arcloop installed."""

import warnings
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pa_model
import pa_platform

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

MODEL_DATA_PATH = "data/model"
"""The path of the saved model's directory within an MLflow model."""

LOADER_MODULE = "pa_platform.pyfunc"
REQUIREMENTS = (
    "numpy",
    "onnx",
    "onnxruntime",
    "pandas",
    "pydantic",
    "pyyaml",
    "regex",
    "safetensors",
    "tokenizers",
    "torch",
    "transformers",
)
"""The distributions that the bundled code imports to load a model and predict."""


def write_mlflow_metadata(destination: Path) -> None:
    """Write an MLflow model to `destination`, except for the files under MODEL_DATA_PATH.

    The caller uploads those separately, which avoids a temporary copy of the weights.
    """
    import mlflow.pyfunc

    placeholder = destination.with_name("model")
    placeholder.mkdir()
    with warnings.catch_warnings():
        # With an input example, MLflow would load and run the model in this process.
        warnings.filterwarnings("ignore", message=".*input example was not provided")
        mlflow.pyfunc.save_model(
            destination,
            loader_module=LOADER_MODULE,
            data_path=str(placeholder),
            code_paths=[*pa_model.__path__, *pa_platform.__path__],
            signature=_build_signature(),
            # A local version such as "+cpu" is not on the package index.
            pip_requirements=[f"{name}=={version(name).split('+')[0]}" for name in REQUIREMENTS],
        )


def _build_signature() -> ModelSignature:
    from mlflow.models import ModelSignature
    from mlflow.types.schema import Array, ColSpec, Object, Property, Schema

    def build_array(optional_field: str = "", **types: str) -> Array:
        return Array(
            Object([Property(n, dtype, n != optional_field) for n, dtype in types.items()])
        )

    entities = build_array(start="long", end="long", label="string", text="string", score="double")
    relations = build_array("label", head="long", tail="long", label="string", score="double")
    text = ColSpec("string", "text")
    outputs = [
        text,
        ColSpec(entities, "entities"),
        ColSpec(relations, "relations"),
        ColSpec("double", "uncertainty"),
    ]
    return ModelSignature(Schema([text]), Schema([*outputs]))
