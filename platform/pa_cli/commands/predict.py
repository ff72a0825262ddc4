"""`arcloop predict`."""

import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from pa_cli.data_io import (
    EncodingOption,
    FormatOption,
    OutputOption,
    Sources,
    TextFieldOption,
    ToOption,
    check_output,
    stream_sources,
    write_documents,
)
from pa_cli.options import MODEL_HELP
from pa_model.errors import InputError
from pa_model.filtering import filter_by_score, validate_min_score

if TYPE_CHECKING:
    from pa_model.document import Document

logger = logging.getLogger(__name__)

MAX_LOGGED_ERRORS = 100


def predict(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    sources: Sources,
    output: OutputOption = None,
    to: ToOption = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
    keep_entities: Annotated[
        bool, typer.Option("--keep-entities", help="Find relations over the input's own entities.")
    ] = False,
    min_score: Annotated[
        float, typer.Option(help="Drop the entities and relations that score below this, 0 to 1.")
    ] = 0,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Predict on Ray workers, and skip the records that are invalid."),
    ] = None,
) -> None:
    """Find the entities and relations in texts."""
    from pa_platform.compute.batch_prediction import predict_resumably
    from pa_platform.registry.location import locate_model

    validate_min_score(min_score)
    check_output(sources, output, to)
    directory = locate_model(model).directory
    skipped = _SkippedRecords()
    documents = stream_sources(
        sources,
        format,
        True,
        text_field,
        encoding=encoding,
        ignore_annotations=not keep_entities,
        on_error=skipped.add_error if workers else None,
    )
    with predict_resumably(directory, documents, keep_entities, workers, output) as predictions:
        counted = skipped.log_summary_after(predictions) if workers else predictions
        write_documents((filter_by_score(d, min_score) for d in counted), output, to)


class _SkippedRecords:
    def __init__(self) -> None:
        self._count = 0

    def add_error(self, error: InputError) -> None:
        self._count += 1
        if self._count <= MAX_LOGGED_ERRORS:
            logger.warning("left out: %s", str(error))

    def log_summary_after(self, predictions: Iterable[Document]) -> Iterator[Document]:
        """Yield `predictions`. Raise InputError if there are none, so no output is written."""
        predicted_count = 0
        for prediction in predictions:
            predicted_count += 1
            yield prediction
        if not predicted_count:
            raise InputError("no record could be read. Check the input, and --text-field.")
        logger.info(
            "Predicted %s records, and skipped %s invalid ones.",
            f"{predicted_count:,}",
            f"{self._count:,}",
        )
