"""HTML and Markdown files, as one document of their visible text."""

import re
from collections.abc import Iterator
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.documents.extraction import build_file_document
from pa_model.formats.files import decode_text, describe_source, open_source, read_text
from pa_model.formats.html_text import parse_html, render_text

_MAIN_SELECTOR = "main, [role=main]"
# Navigation, controls, footnote marks, and the permalinks and edit links of headings.
_BOILERPLATE_SELECTOR = """nav, button, body > footer, [role=navigation], [role=search],
    [role=contentinfo], sup:has(> a[href^="#"]), a.headerlink, .mw-editsection"""
_CHARSET_DECLARATION = re.compile(rb"<meta[^>]+charset\s*=\s*[\"']?(?![\"']|utf)", re.IGNORECASE)
_DECLARATION_BYTES = 1024
_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+)[ \t]*\r?\n[\w\"-]+ ?[:=].*?\n\1[ \t]*\r?$", re.DOTALL | re.MULTILINE
)


def read_html(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the main content of a page. Nothing that it links to is loaded."""
    with open_source(path, context.encoding) as file:
        content = file.read()
    try:
        root = parse_html(decode_text(content, describe_source(path)))
    except InputError:
        if not _CHARSET_DECLARATION.search(content, 0, _DECLARATION_BYTES):
            raise
        root = parse_html(content)
    # In reverse, so that an element is removed before the one that contains it.
    for element in reversed(dict.fromkeys(root.css(_BOILERPLATE_SELECTOR))):
        element.decompose()
    main_elements = set(root.css(_MAIN_SELECTOR))
    text = render_text(main_elements.pop())[0] if len(main_elements) == 1 else ""
    yield build_file_document(path, document_id, text or render_text(root)[0])


def read_markdown(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the text of a CommonMark file, without its front matter and its markup."""
    from markdown_it import MarkdownIt

    source = _FRONT_MATTER.sub("", read_text(path, context.encoding))
    html = MarkdownIt().enable(["table", "strikethrough"]).render(source)
    yield build_file_document(path, document_id, render_text(parse_html(html))[0])
