"""Reads the files of a directory or a zip archive, each in its own format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats import brat
from pa_model.formats.context import ReadContext
from pa_model.formats.detection import (
    ARCHIVE_FORMAT,
    JSON_FORMAT,
    UnsupportedFormatError,
    detect_file_format,
    detect_suffix_format,
    read_sample,
)
from pa_model.formats.documents import DOCUMENT_READERS, UNSUPPORTED_SUFFIX_REMEDIES, NoTextError
from pa_model.formats.file_readers import LINE_READERS, read_file
from pa_model.formats.files import open_source
from pa_model.formats.json_records import decode_records
from pa_model.formats.notes import RelocatedNotes
from pa_model.formats.record_formats import RECORD_READERS, read_records
from pa_model.formats.records import Record
from pa_model.provenance import SOURCE_FILE

# Besides hidden files: Office's lock files, and the resource forks that macOS adds to archives.
_IGNORED_PREFIXES = (".", "~$", "__MACOSX")
_PROSE_FORMATS = {"text", *DOCUMENT_READERS} - {"excel"}
_TABLE_FORMATS = ("csv", "excel")
_DESCRIPTION_FILE = re.compile(r"(?i)readme|licen[cs]e|copying|changelog")
_STORAGE_FILE_NAME = re.compile(r"[0-9]+(?:\.json)?")
_STORAGE_CONTENT = re.compile(rb'\s*\{.*?"(?:result|annotations)": ?\[', re.DOTALL)
_MAX_LISTED_SUFFIXES = 10


def read_directory(
    directory: Path, context: ReadContext, *, in_archive: bool = False
) -> Iterator[Document]:
    """Yield the documents of all files under `directory`, in file name order.

    Raises:
        InputError: No file is in a supported format, or a file is invalid.
    """
    paths = sorted(
        path
        for path in directory.rglob("*")
        if path.is_file()
        and not any(
            part.startswith(_IGNORED_PREFIXES) for part in path.relative_to(directory).parts
        )
    )
    corpus = brat.BratCorpus(paths if context.format in (None, "brat") else [], context)
    storage_paths = {path for path in paths if _is_storage_file(path, context)}
    has_data_files = any(detect_suffix_format(p) not in (None, *_PROSE_FORMATS) for p in paths)
    has_supported_file = bool(storage_paths)
    yield from read_records(_decode_storage_files(storage_paths, context), context)
    for path in (path for path in paths if path not in storage_paths):
        document_id = path.relative_to(directory).with_suffix("").as_posix()
        with context.handle_record_error():
            if corpus.owns_file(path):
                has_supported_file = True
                yield from corpus.read_file(path, document_id)
                continue
            had_supported_file, has_supported_file = has_supported_file, True
            format = _select_format(path, context, in_archive)
            if format is None:
                has_supported_file = had_supported_file
            elif format in _PROSE_FORMATS and (
                (corpus.has_annotations and not context.keep_unlabeled)
                or (has_data_files and _DESCRIPTION_FILE.fullmatch(path.stem))
            ):
                context.notes.add_omission("document beside the data files", str(path))
            else:
                yield from _read_member(path, document_id, format, context)
    if not has_supported_file:
        suffixes = sorted({path.suffix or path.name for path in paths})[:_MAX_LISTED_SUFFIXES]
        raise InputError(
            f"{directory} holds no documents in a format that can be read (found: "
            f"{', '.join(suffixes) or 'no files'}). Check the path and --format."
        )


def read_archive(path: Path, context: ReadContext) -> Iterator[Document]:
    """Yield the documents of a zip archive. Messages name its files as `archive.zip/file`."""
    from pa_model.formats.documents.archives import extract_archive

    with extract_archive(path) as directory:

        def relocate_paths(text: str) -> str:
            return text.replace(str(directory), str(path))

        def report_error(error: InputError) -> None:
            relocated = InputError(relocate_paths(str(error)))
            if context.on_error is None:
                raise relocated from None
            context.on_error(relocated)

        inner_context = replace(
            context,
            notes=RelocatedNotes(context.notes, relocate_paths),
            on_error=context.on_error and report_error,
        )
        try:
            for document in read_directory(directory, inner_context, in_archive=True):
                if isinstance(source_file := document.meta.get(SOURCE_FILE), str):
                    document.meta[SOURCE_FILE] = relocate_paths(source_file)
                yield document
        except InputError as error:
            raise InputError(relocate_paths(str(error))) from None


def _select_format(path: Path, context: ReadContext, in_archive: bool) -> str | None:
    """Return the format in which to read a file of a directory, or note why it is left out."""
    suffix, requested = path.suffix.lower(), context.format
    if suffix == ".txt" and (requested in LINE_READERS or requested in ("text", "brat")):
        return "text" if requested == "brat" else requested
    if suffix == ".tsv" and requested == "csv":
        return requested
    detail = UNSUPPORTED_SUFFIX_REMEDIES.get(suffix, "")
    try:
        format = detect_file_format(path) or ("text" if suffix == ".txt" else None)
    except UnsupportedFormatError as error:
        if suffix in (".txt", ".tsv") and requested is None:
            raise
        format, detail = None, error.format_name
    if format == ARCHIVE_FORMAT and not in_archive:
        return format
    if format == JSON_FORMAT:
        # Notebooks, lock files and backups are JSON too.
        is_data = suffix == ".txt" or detect_suffix_format(path) is not None
        if is_data and (requested is None or requested in RECORD_READERS):
            return format
    elif format not in (None, ARCHIVE_FORMAT) and requested in (None, format):
        return format
    context.notes.add_omission("file of another format", str(path), detail)
    return None


def _read_member(
    path: Path, document_id: str, format: str, context: ReadContext
) -> Iterator[Document]:
    try:
        if format == ARCHIVE_FORMAT:
            yield from read_archive(path, context)
        else:
            yield from read_file(path, document_id, format, context)
    except NoTextError as error:
        context.notes.add_omission("file with no text", str(path), error.remedy)
    except InputError as error:
        if format not in _TABLE_FORMATS:
            raise
        raise InputError(
            f"{error} If this table is not input, move it, or select the other files with --format."
        ) from None


def _is_storage_file(path: Path, context: ReadContext) -> bool:
    """Return whether Label Studio's target storage wrote `path`, for an annotation or a task."""
    return (
        context.format in (None, "label-studio", "label-studio-storage")
        and bool(_STORAGE_FILE_NAME.fullmatch(path.name))
        and bool(_STORAGE_CONTENT.match(read_sample(path)))
    )


def _decode_storage_files(paths: set[Path], context: ReadContext) -> Iterator[Record]:
    """Yield the files' records as one stream, since they are one project's export."""
    for path in sorted(paths, key=lambda path: (path.parent, int(path.stem))):
        with context.handle_record_error(), open_source(path, context.encoding) as file:
            yield from decode_records(file, str(path), context)
