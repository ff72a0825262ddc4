"""Unlabeled text, as one document for each file or for each line."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pa_model.document import Document
from pa_model.formats.context import ReadContext
from pa_model.formats.files import decode_text, describe_source, read_text
from pa_model.provenance import build_source_meta


def read_text_file(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the whole file as one document, unless it is blank."""
    if (text := read_text(path, context.encoding)).strip():
        yield Document(id=document_id, text=text, meta=build_source_meta(describe_source(path)))
    else:
        context.notes.add_omission("empty text", describe_source(path))


def read_lines(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[Document]:
    """Yield each line that is not blank, with its line number as the id."""
    previous_text, has_warned = "", False
    # Iterating over a binary file does not split at a lone CR.
    all_lines = (line for chunk in lines for line in chunk.splitlines())
    for line_number, line in enumerate(all_lines, 1):
        with context.handle_record_error():
            text = decode_text(line, source_name, line_number)
            if not has_warned and _is_wrapped_sentence(previous_text, text):
                has_warned = True
                context.notes.add_warning(
                    "each line as a document, though a sentence seems to continue on the next",
                    f"{source_name}, line {line_number - 1}",
                    "--format text reads the file as one",
                )
            previous_text = text
            if text.strip():
                yield Document(id=line_number, text=text.rstrip())


def _is_wrapped_sentence(line: str, next_line: str) -> bool:
    return line[:1].isupper() and line[-1:].isalpha() and next_line[:1].islower()
