"""`arcloop train`."""

import logging
import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pa_cli.data_io import EncodingOption, FormatOption, Sources, TextFieldOption, read_documents
from pa_cli.options import ConfigFile, LabelFile, Preset, load_train_config
from pa_cli.progress import show_training_progress
from pa_model.errors import InputError

if TYPE_CHECKING:
    from pa_model.document import Document

logger = logging.getLogger(__name__)


def train(
    sources: Sources,
    dev: Annotated[
        str | None, typer.Option(help="Validation data. By default some of DATA is held out.")
    ] = None,
    label_file: LabelFile = None,
    preset: Preset = None,
    encoder: Annotated[str | None, typer.Option(help="A Hugging Face name or a directory.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Data-parallel Ray Train workers.")] = 1,
    epochs: Annotated[int | None, typer.Option(help="By default it suits the data.")] = None,
    seed: Annotated[int | None, typer.Option(help="The random seed.")] = None,
    name: Annotated[str, typer.Option(help="The name to register it under.")] = "arcloop",
    out: Annotated[Path | None, typer.Option(help="Also save the model in this directory.")] = None,
    config_file: ConfigFile = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Train a model on Ray Train, and register it in MLflow. Prints its name/version.

    With --labels, the teacher labels DATA's unlabeled texts, and the model learns from those too.
    """
    from pa_model.config import TrainConfig
    from pa_model.labels import read_label_file
    from pa_platform.compute.training_spec import TrainingJob
    from pa_platform.registry.references import validate_model_name
    from pa_platform.settings import load_settings
    from pa_platform.training import train_and_register

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = load_settings()
    validate_model_name(name)
    config = load_train_config(
        config_file, preset=preset, encoder=encoder, epochs=epochs, seed=seed
    )
    labels = read_label_file(label_file) if label_file else None
    read = partial(read_documents, format=format, text_field=text_field, encoding=encoding)
    documents = read(sources)
    job = TrainingJob(
        [d for d in documents if d.annotated] if labels else _select_annotated(documents, sources),
        _select_annotated(read([dev]), [dev]) if dev else None,
        config or TrainConfig(),
        worker_count=workers,
    )
    unlabeled = [document for document in documents if not document.annotated]
    with show_training_progress() as on_progress:
        version = train_and_register(settings, name, job, out, on_progress, labels, unlabeled)
    typer.echo(version.full_name)


def _select_annotated(documents: list[Document], sources: list[str]) -> list[Document]:
    annotated = [document for document in documents if document.annotated]
    if not any(document.entities for document in annotated):
        raise InputError(
            f"{', '.join(sources)} has no entities to learn from. To label it: arcloop up DATA. "
            "To learn from a teacher's labels, add --labels."
        )
    if len(annotated) < len(documents):
        logger.info("left out: text with no annotation: %s", f"{len(documents) - len(annotated):,}")
    return annotated
