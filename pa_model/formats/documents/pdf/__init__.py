"""PDF files, as one document of paragraphs without line wrapping, headers or footers."""

from collections.abc import Iterator
from pathlib import Path

from pa_model.document import Document
from pa_model.formats.context import ReadContext
from pa_model.formats.documents.extraction import NoTextError, build_file_document
from pa_model.formats.documents.pdf.headers import remove_running_headers
from pa_model.formats.documents.pdf.lines import extract_pages
from pa_model.formats.documents.pdf.paragraphs import group_paragraphs
from pa_model.formats.documents.pdf.unwrapping import join_lines
from pa_model.formats.files import describe_source, open_binary
from pa_model.formats.notes import quote_text

_OCR_REMEDY = (
    "It is a scan, or its fonts do not map to Unicode. Add a text layer with an OCR program such "
    "as OCRmyPDF."
)


def read_pdf(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the text of a PDF file, with the offset of each page in its `meta`.

    Raises:
        InputError: The file is damaged, needs a password, or has no text.
    """
    source_name = describe_source(path)
    with open_binary(path) as file:
        pages = extract_pages(file.read(), source_name)
    headers = remove_running_headers(pages)
    if not any(page.lines for page in pages):
        raise NoTextError(source_name, _OCR_REMEDY)
    if headers:
        detail = f"{len(headers):,} lines such as {quote_text(headers[0].text)}"
        context.notes.add_omission("running headers and footers of a PDF", source_name, detail)
    for number, page in enumerate(pages, 1):
        if page.has_content and not page.lines:
            location = f"{source_name}, page {number}"
            context.notes.add_omission("page with no text, which may need OCR", location)
    text, page_starts = join_lines(group_paragraphs(pages), len(pages))
    yield build_file_document(path, document_id, text, page_starts)
