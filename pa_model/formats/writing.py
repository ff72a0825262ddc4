"""Selects a writer, and sends its output to a file, a directory or standard output."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from pa_model.atomic import write_atomically
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.escaping import escape_terminal_output
from pa_model.formats import brat, jsonl, relation_table
from pa_model.formats.files import STANDARD_STREAM, write_text
from pa_model.formats.label_studio import tasks
from pa_model.formats.notes import Notes, collect_notes
from pa_model.formats.parquet import write_parquet
from pa_model.visualization import render_page

_SERIALIZERS: dict[str, Callable[[Iterable[Document]], Iterable[str]]] = {
    "jsonl": jsonl.serialize_documents,
    "label-studio": tasks.serialize_annotations,
    "label-studio-predictions": tasks.serialize_predictions,
    "csv": relation_table.serialize_csv,
    "html": lambda documents: [render_page(documents)],
}
WRITE_FORMATS = (*_SERIALIZERS, "brat", "parquet")
_FORMAT_BY_SUFFIX = {".csv": "csv", ".html": "html", ".htm": "html", ".parquet": "parquet"}
# Other suffixes, such as `.json`, `.txt` and `.out`, get JSON Lines.
_UNSUPPORTED_SUFFIX = re.compile(
    r"\.(?:docx?|odt|rtf|pdf|pptx?|xls[xmb]?|ods|tsv|md|tex|xml|xhtml|ya?ml|toml"
    r"|png|jpe?g|gif|svg|zip|gz|bz2|xz|zst|tar|tgz|7z|db|sqlite3?|sql|arrow|feather|orc|avro"
    r"|pkl|pickle|npy|npz|h5|spacy|conllu?|iob2?|bio|ann|a[12]|pubtator"
    r"|graphml|gexf|gml|dot|ttl|rdf|owl|nt|jsonld|cypher)"
)
_ANNOTATION_TOOL_FORMATS = ("label-studio", "label-studio-predictions", "brat")


def write(
    documents: Iterable[Document],
    output: str | Path | None = None,
    format: str | None = None,
    notes: Notes | None = None,
) -> None:
    """Write `documents` atomically. All formats but brat and HTML consume them lazily.

    Args:
        documents: What to write.
        output: A file, or a new directory for brat. None or "-" is standard output.
        format: One of `WRITE_FORMATS`. By default the suffix decides. A suffix that names no
            format gives JSON Lines.
        notes: Receives what the format cannot hold. By default that is issued as a warning.

    Raises:
        InputError: `format` is unknown or does not suit `output`.
        StorageError: `output` cannot be written.
    """
    path = STANDARD_STREAM if output is None else Path(output)
    format = resolve_output_format(path, format)
    with collect_notes(notes) as notes:
        if format in _ANNOTATION_TOOL_FORMATS:
            documents = _note_unsupported_fields(documents, notes)
        if path == STANDARD_STREAM:
            write_standard_output(_SERIALIZERS[format](documents))
            return
        with write_atomically(path) as temporary_path:
            if format == "brat":
                brat.write_directory(list(documents), temporary_path, notes)
            elif format == "parquet":
                write_parquet(documents, temporary_path)
            else:
                prefix = [relation_table.BYTE_ORDER_MARK] if format == "csv" else []
                write_text(temporary_path, chain(prefix, _SERIALIZERS[format](documents)))


def resolve_output_format(path: Path | None, format: str | None) -> str:
    """Return the format that `write` would use for `path`.

    Raises:
        InputError: `format` is unknown or does not suit `path`, or it is None and the suffix of
            `path` names a format that is not written.
    """
    path = path or STANDARD_STREAM
    if format is None and _UNSUPPORTED_SUFFIX.fullmatch(path.suffix.lower()):
        raise InputError(
            f"{path}: documents cannot be written as {path.suffix}. Use .jsonl, .csv, .parquet or "
            ".html, or select a format with --to. `arcloop graph` writes facts as .xlsx and "
            ".graphml."
        )
    format = format or _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "jsonl")
    if format not in WRITE_FORMATS:
        raise InputError(f"{format!r} cannot be written. Use one of: {', '.join(WRITE_FORMATS)}.")
    if path == STANDARD_STREAM:
        if format not in _SERIALIZERS:
            raise InputError(f"{format} cannot be written to standard output. Give a path with -o.")
    elif format != "brat":
        if path.is_dir():
            raise InputError(f"{path} is a directory. Give -o the name of a file.")
    elif path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is not empty. Give -o a new directory, so that nothing is lost.")
    return format


def write_standard_output(chunks: Iterable[str]) -> None:
    """Write `chunks` as UTF-8, whatever the locale."""
    if sys.stdout.isatty():  # CSV and HTML carry users' control characters unescaped.
        chunks = map(escape_terminal_output, chunks)
    sys.stdout.flush()
    sys.stdout.buffer.writelines(map(str.encode, chunks))
    sys.stdout.buffer.flush()


def _note_unsupported_fields(documents: Iterable[Document], notes: Notes) -> Iterator[Document]:
    for number, document in enumerate(documents, 1):
        location = f"document {number}"
        for triple in document.unplaced:
            description = "triple without offsets, which the output cannot hold"
            notes.add_omission(description, location, str(triple))
        if document.disputed_entities or document.disputed_relations:
            notes.add_omission("disputed items, which the output cannot hold", location)
        yield document
