"""What the readers of PDF, Word, HTML and Markdown files share."""

from collections.abc import Sequence
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.files import STANDARD_STREAM, describe_source
from pa_model.provenance import build_source_meta


class NoTextError(InputError):
    """A valid file has no text to extract. Among the files of a directory it is an omission."""

    def __init__(self, source_name: str, remedy: str) -> None:
        super().__init__(source_name, remedy)
        self.source_name, self.remedy = source_name, remedy

    def __str__(self) -> str:
        return f"{self.source_name} has no text. {self.remedy}"


def build_file_document(
    path: Path, document_id: str, text: str, page_starts: Sequence[int] = ()
) -> Document:
    """Return the document of a whole file. Its id has the suffix, as `a.pdf` is not `a.docx`.

    Raises:
        NoTextError: `text` is blank.
    """
    if not text.strip():
        raise NoTextError(describe_source(path), "It is empty, or has only images or scripts.")
    return Document(
        id=None if path == STANDARD_STREAM else document_id + path.suffix,
        text=text,
        meta=build_source_meta(describe_source(path), page_starts),
    )
