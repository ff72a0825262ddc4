"""The reading and writing of documents that all commands share.

`pa_model.formats` is imported on use, so that `arcloop --help` starts quickly.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pa_model.atomic import check_writable
from pa_model.document import Document
from pa_model.errors import InputError

if TYPE_CHECKING:
    from pa_model.formats import Notes

logger = logging.getLogger(__name__)

_MAX_NOTE_LOCATIONS = 3

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...", help="Files, directories, archives, or - for standard input."
    ),
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="The input's format, if it is not detected: jsonl, label-studio, "
        "label-studio-storage, brat, doccano, prodigy, spert, triples, cotype, conll, tags, "
        "docred, dygie, gliner, tacred, opennre, pubtator, bioc, webanno, text, lines, csv, "
        "parquet, pdf, word, html, markdown or excel.",
    ),
]
TextFieldOption = Annotated[
    str | None, typer.Option("--text-field", help="The field or column that holds the text.")
]
EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", help="The encoding of text files, such as cp1252. Default: UTF-8."),
]
ToOption = Annotated[
    str | None,
    typer.Option(
        "--to",
        help="The output's format: jsonl, label-studio, label-studio-predictions, brat, csv, "
        "parquet or html. By default the suffixes .csv, .parquet and .html select it.",
    ),
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Where to write, instead of standard output.")
]


def read_documents(
    sources: list[str],
    format: str | None = None,
    unlabelled: bool = False,
    text_field: str | None = None,
    *,
    encoding: str | None = None,
) -> list[Document]:
    """Return all documents of `stream_sources`."""
    return list(stream_sources(sources, format, unlabelled, text_field, encoding=encoding))


def stream_sources(
    sources: list[str],
    format: str | None = None,
    unlabelled: bool = False,
    text_field: str | None = None,
    *,
    encoding: str | None = None,
    ignore_annotations: bool = False,
    on_error: Callable[[InputError], None] | None = None,
) -> Iterator[Document]:
    """Yield the documents of each source, then log a summary of repairs and omissions.

    Arguments and errors are those of `pa_model.formats.stream_documents`.
    """
    from pa_model.formats import Notes, stream_documents

    notes = Notes(_MAX_NOTE_LOCATIONS)
    for source in sources:
        yield from stream_documents(
            source,
            format,
            notes,
            unlabelled=unlabelled,
            text_field=text_field,
            encoding=encoding,
            ignore_annotations=ignore_annotations,
            on_error=on_error,
        )
    _log_notes(notes)


def check_output(sources: list[str], output: Path | None, to: str | None) -> None:
    """Check, before slow work, that `output` can be written in format `to`.

    Raises:
        InputError: `output` does not suit the format, or is one of the inputs.
        StorageError: `output` cannot be written.
    """
    from pa_model.formats import resolve_output_format

    resolve_output_format(output, to)
    check_output_path(sources, output)


def check_output_path(sources: list[str], output: Path | None) -> None:
    """Check that `output` is writable and is not an input. Raises as `check_output` does."""
    if output is None or str(output) == "-":
        return
    check_writable(output)
    for source in map(Path, sources):
        if output.is_file() and output.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{output} is part of the input. Choose another output path.")


def write_documents(documents: Iterable[Document], output: Path | None, to: str | None) -> None:
    """Call `pa_model.formats.write`, then log what the format could not hold."""
    from pa_model.formats import Notes, write

    notes = Notes(_MAX_NOTE_LOCATIONS)
    write(documents, output, to, notes)
    _log_notes(notes)


def _log_notes(notes: Notes) -> None:
    for line in notes.summary().splitlines():
        logger.info("%s", line)
