"""The one reader: detects what a file, a directory or standard input holds, and streams it."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.detection import ARCHIVE_FORMAT, detect_suffix_format
from pa_model.formats.directories import read_archive, read_directory
from pa_model.formats.file_readers import READ_FORMATS, read_file, select_format
from pa_model.formats.files import STANDARD_STREAM, describe_source
from pa_model.formats.notes import Notes, collect_notes


def read(
    source: str | Path,
    format: str | None = None,
    notes: Notes | None = None,
    *,
    unlabelled: bool = False,
    text_field: str | None = None,
    encoding: str | None = None,
) -> list[Document]:
    """Return all documents of `source`. Arguments and errors are those of `stream_documents`."""
    with collect_notes(notes) as notes:
        return list(
            stream_documents(
                source,
                format,
                notes,
                unlabelled=unlabelled,
                text_field=text_field,
                encoding=encoding,
            )
        )


def stream_documents(
    source: str | Path,
    format: str | None = None,
    notes: Notes | None = None,
    *,
    unlabelled: bool = False,
    text_field: str | None = None,
    encoding: str | None = None,
    ignore_annotations: bool = False,
    on_error: Callable[[InputError], None] | None = None,
) -> Iterator[Document]:
    """Yield the documents of `source`. Formats of lines or rows, and directories, are lazy.

    Args:
        source: A file, a directory, a zip archive, or "-" for standard input.
        format: One of `READ_FORMATS`. By default it is detected.
        notes: Receives repairs and omissions. By default their summary is issued as a warning.
        unlabelled: Whether tasks that nobody annotated are kept as plain texts.
        text_field: The field or column that holds the text, where that is ambiguous.
        encoding: The encoding of text files, such as "cp1252". The default is UTF-8.
        ignore_annotations: Whether to yield only ids, texts and `meta`.
        on_error: Receives the error of each invalid record, which is then skipped. In a directory
            it also receives the error of each invalid file. By default these errors are raised.

    Raises:
        InputError: `source` is missing, invalid, or has no documents.
    """
    if format is not None and format not in READ_FORMATS:
        raise InputError(f"There is no format {format!r}. Use one of: {', '.join(READ_FORMATS)}.")
    path = Path(source)
    with collect_notes(notes) as notes:
        initial_note_count, is_empty = len(notes), True
        context = ReadContext(
            notes, format, unlabelled, text_field, ignore_annotations, on_error, encoding
        )
        for document in _read_source(path, context):
            is_empty = False
            if ignore_annotations and document.annotated:
                document = Document(id=document.id, text=document.text, meta=document.meta)
            yield document
        if is_empty and len(notes) == initial_note_count:
            raise InputError(f"{describe_source(path)} holds no documents. Check the path.")


def _read_source(path: Path, context: ReadContext) -> Iterator[Document]:
    if path != STANDARD_STREAM and path.is_dir():
        return read_directory(path, context)
    if detect_suffix_format(path) == ARCHIVE_FORMAT:
        return read_archive(path, context)
    return read_file(path, path.stem, select_format(path, context), context)
