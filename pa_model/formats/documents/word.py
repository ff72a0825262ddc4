"""Word files, as one document with tracked changes accepted."""

import re
import zlib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.documents.archives import load_office_file
from pa_model.formats.documents.extraction import build_file_document
from pa_model.formats.files import describe_source

type _Element = Any

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_PAGE_BREAK_TAG = _W + "lastRenderedPageBreak"
_PAGE_BREAK = "\f"  # XML cannot contain this character.
# A fallback repeats a text box, paragraph properties contain tab stops, and `rt` is a reading aid.
_EXCLUDED_TAGS = frozenset([_FALLBACK, _W + "del", _W + "moveFrom", _W + "pPr", _W + "rt"])
_TEXT_BY_TAG = {
    _W + "tab": "\t",
    _W + "ptab": "\t",
    _W + "br": "\n",
    _W + "cr": "\n",
    _W + "noBreakHyphen": "-",
    _PAGE_BREAK_TAG: _PAGE_BREAK,
}
_NOTE_KINDS = ("footnote", "endnote")
_EDGE_WHITESPACE = re.compile(r"\A\s+|(?<!\s)\s+\Z")


def read_word(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the body, tables, text boxes and notes of a .docx file.

    Raises:
        InputError: The file is damaged, encrypted, or has no text.
    """
    import docx

    try:
        package = docx.Document(load_office_file(path)).part.package
        assert package is not None
        parts = {part.partname.filename: part for part in package.iter_parts()}
        body = package.main_document_part.element
        notes, page_count = _index_notes(parts), _get_page_count(parts)
    except (BadZipFile, KeyError, ValueError, SyntaxError, EOFError, zlib.error):
        raise InputError(
            f"{describe_source(path)} is damaged, protected by a password, or not a .docx file. "
            "Open it in Word, and save it as .docx without a password."
        ) from None
    _remove_repeated_page_breaks(body)
    pages = _join_paragraphs(_extract_paragraphs(body, notes)).split(_PAGE_BREAK)
    # Only Word stores where pages break, and it omits some breaks. A wrong page is worse than none.
    has_pages = len(pages) == page_count and len(pages) > 1
    page_starts = list(accumulate(map(len, pages[:-1]), initial=0)) if has_pages else []
    yield build_file_document(path, document_id, "".join(pages), page_starts)


def _index_notes(parts: dict[str, Any]) -> dict[tuple[str, str], _Element]:
    """Return the footnotes and endnotes by the tag and id of their references."""
    from docx.oxml.parser import parse_xml

    return {
        (f"{_W}{kind}Reference", note.get(_W + "id")): note
        for kind in _NOTE_KINDS
        if (part := parts.get(f"{kind}s.xml"))
        for note in parse_xml(part.blob)
    }


def _get_page_count(parts: dict[str, Any]) -> int | None:
    match = re.search(rb"<Pages>(\d+)<", parts["app.xml"].blob) if "app.xml" in parts else None
    return int(match[1]) if match else None


def _remove_repeated_page_breaks(body: _Element) -> None:
    """Each cell of a row that crosses a page has the break. Keep those of one cell."""
    for row in body.iter(_W + "tr"):
        breaks_by_cell = [list(cell.iter(_PAGE_BREAK_TAG)) for cell in row.findall(_W + "tc")]
        for breaks in sorted(breaks_by_cell, key=len, reverse=True)[1:]:
            for page_break in breaks:
                page_break.getparent().remove(page_break)


def _extract_paragraphs(element: _Element, notes: dict[tuple[str, str], _Element]) -> Iterator[str]:
    """Yield each paragraph under `element`, followed by its text boxes and notes."""
    for child in element:
        if child.tag == _W + "p":
            attachments: list[_Element] = []
            yield "".join(_extract_runs(child, notes, attachments))
            for attachment in attachments:
                for text in _extract_paragraphs(attachment, {}):
                    yield text.replace(_PAGE_BREAK, "")
        elif child.tag not in _EXCLUDED_TAGS:
            yield from _extract_paragraphs(child, notes)


def _extract_runs(
    element: _Element, notes: dict[tuple[str, str], _Element], attachments: list[_Element]
) -> Iterator[str]:
    for child in element:
        tag = child.tag
        if tag == _W + "t":
            yield child.text or ""
        elif tag in _TEXT_BY_TAG:
            yield _TEXT_BY_TAG[tag]
        elif tag == _W + "txbxContent":
            attachments.append(child)
        elif (key := (tag, child.get(_W + "id"))) in notes:
            attachments.append(notes[key])
        elif tag not in _EXCLUDED_TAGS and not _is_hidden_run(child):
            yield from _extract_runs(child, notes, attachments)


def _is_hidden_run(element: _Element) -> bool:
    vanish = element.find(f"{_W}rPr/{_W}vanish") if element.tag == _W + "r" else None
    return vanish is not None and vanish.get(_W + "val") not in ("0", "false", "off")


def _join_paragraphs(paragraphs: Iterator[str]) -> str:
    """Join the paragraphs that are not blank, and keep the page breaks of all."""
    chunks, has_text = [], False
    for paragraph in paragraphs:
        if paragraph.strip():
            chunks.append("\n\n" if has_text else "")
            has_text = True
        chunks.append(_EDGE_WHITESPACE.sub(lambda m: _PAGE_BREAK * m[0].count("\f"), paragraph))
    return "".join(chunks)
