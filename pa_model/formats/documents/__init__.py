"""Files that people write: PDF, Word, HTML, Markdown and Excel. Each library is imported on use."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from pa_model.document import Document
from pa_model.formats.context import ReadContext
from pa_model.formats.documents.excel import read_workbook
from pa_model.formats.documents.extraction import NoTextError
from pa_model.formats.documents.markup import read_html, read_markdown
from pa_model.formats.documents.pdf import read_pdf
from pa_model.formats.documents.word import read_word

__all__ = [
    "DOCUMENT_FORMAT_BY_SUFFIX",
    "DOCUMENT_READERS",
    "UNSUPPORTED_SUFFIX_REMEDIES",
    "NoTextError",
    "detect_document_format",
]

DOCUMENT_READERS: dict[str, Callable[[Path, str, ReadContext], Iterator[Document]]] = {
    "pdf": read_pdf,
    "word": read_word,
    "html": read_html,
    "markdown": read_markdown,
    "excel": read_workbook,
}
"""By `--format` name. The second argument is the document's id, without the file's suffix."""

DOCUMENT_FORMAT_BY_SUFFIX = {
    ".pdf": "pdf",
    ".docx": "word",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}

UNSUPPORTED_SUFFIX_REMEDIES = {
    **dict.fromkeys((".doc", ".docm", ".rtf", ".odt", ".pages"), "Save it as .docx or PDF."),
    **dict.fromkeys((".ppt", ".pptx", ".odp", ".epub", ".eml", ".msg"), "Save it as PDF."),
    **dict.fromkeys((".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz"), "Unpack it first."),
    **dict.fromkeys(
        (".jpg", ".jpeg", ".png", ".tif", ".tiff"), "Convert it to a PDF with text, using OCR."
    ),
}

_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype\s+html|html)[\s>]", re.IGNORECASE)


def detect_document_format(first_bytes: bytes) -> str | None:
    """Return the format that a file's first bytes identify, whatever its suffix."""
    if first_bytes.startswith(b"%PDF-"):
        return "pdf"
    return "html" if _HTML_START.match(first_bytes) else None
