"""The registry of file formats, and the reading of one file or stream."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats import brat
from pa_model.formats.context import ReadContext
from pa_model.formats.corpora.bioc import read_bioc_xml
from pa_model.formats.corpora.conll import read_conll
from pa_model.formats.corpora.pubtator import read_pubtator
from pa_model.formats.corpora.webanno import read_webanno
from pa_model.formats.csv_table import read_csv
from pa_model.formats.detection import (
    JSON_FORMAT,
    PLAIN_TEXT_SUFFIXES,
    SAMPLE_LINE_COUNT,
    detect_content_format,
    detect_file_format,
    detect_suffix_format,
)
from pa_model.formats.documents import DOCUMENT_READERS, UNSUPPORTED_SUFFIX_REMEDIES
from pa_model.formats.files import STANDARD_STREAM, describe_source, open_source
from pa_model.formats.json_records import decode_records
from pa_model.formats.parquet import read_parquet
from pa_model.formats.plain_text import read_lines, read_text_file
from pa_model.formats.record_formats import RECORD_READERS, read_records

_PATH_READERS: dict[str, Callable[[Path, str, ReadContext], Iterator[Document]]] = {
    "brat": brat.read_file,
    "text": read_text_file,
    "csv": lambda path, _, context: read_csv(path, context),
    "parquet": lambda path, _, context: read_parquet(path, context),
    **DOCUMENT_READERS,
}
"""Readers that open the file themselves. The second argument is the id of a whole file."""
LINE_READERS: dict[str, Callable[[Iterable[bytes], str, ReadContext], Iterator[Document]]] = {
    "conll": read_conll,
    "pubtator": read_pubtator,
    "bioc": read_bioc_xml,
    "webanno": read_webanno,
    "lines": read_lines,
}
"""Readers of a stream of UTF-8 lines. The second argument names it in messages."""
READ_FORMATS = tuple(dict.fromkeys((*RECORD_READERS, *LINE_READERS, *_PATH_READERS)))


def select_format(path: Path, context: ReadContext) -> str | None:
    """Return the format of a file that the user named, or None if only its stream can tell."""
    if context.format is not None:
        return context.format
    if path == STANDARD_STREAM or not path.is_file():
        return detect_suffix_format(path) or ("csv" if path.suffix.lower() == ".tsv" else None)
    format = detect_file_format(path)
    if format is None and (suffix := path.suffix.lower()) not in PLAIN_TEXT_SUFFIXES:
        remedy = UNSUPPORTED_SUFFIX_REMEDIES.get(suffix) or (
            f"If the file is in one of these, name it with --format: {', '.join(READ_FORMATS)}."
        )
        raise InputError(f"{path}: {path.suffix} is not a known format. {remedy}")
    return format or "lines"


def read_file(
    path: Path, document_id: str, format: str | None, context: ReadContext
) -> Iterator[Document]:
    """Yield the documents of a file or stream in `format`, as `select_format` returns it."""
    if format in _PATH_READERS:
        yield from _PATH_READERS[format](path, document_id, context)
        return
    source_name = describe_source(path)
    with open_source(path, context.encoding) as file:
        lines: Iterator[bytes] = iter(file)
        if format in (None, "bioc"):  # BioC has two syntaxes.
            first_lines = list(islice(lines, SAMPLE_LINE_COUNT))
            lines = chain(first_lines, lines)
            format = detect_content_format(b"".join(first_lines), source_name) or format or "lines"
        if format in LINE_READERS:
            for document in LINE_READERS[format](lines, source_name, context):
                is_whole_file = format == "webanno"
                yield document.model_copy(update={"id": document_id}) if is_whole_file else document
        elif format == JSON_FORMAT or format in RECORD_READERS:
            yield from read_records(decode_records(lines, source_name, context), context)
        else:
            raise InputError(f"{source_name} is in the format {format}. Pass --format {format}.")
