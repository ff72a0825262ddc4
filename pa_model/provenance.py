"""The fields of `Document.meta` that record where a text came from.

They are flat JSON values, so that Label Studio shows them as columns and exports them unchanged.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from pa_model.document import Document

SOURCE_FILE = "source_file"
"""The path of the file that the text was extracted from."""
SOURCE_ID = "source_id"
"""The id of the document that a passage or a task was made from."""
SOURCE_OFFSET = "source_offset"
"""The offset of a passage in the whole text of its source."""
SOURCE_PAGE = "source_page"
"""The page on which the text starts, counted from 1."""
SOURCE_PAGE_BREAKS = "source_page_breaks"
"""For each following page, the offset in the text at which it starts."""
SOURCE_SHEET = "source_sheet"
SOURCE_ROW = "source_row"
"""The row of a workbook's sheet, counted from 1."""


class SourceLocation(NamedTuple):
    source: str | None
    """The file, else the id of the original document, else None."""
    page: int | None
    """Counted from 1. None if the source has no pages."""
    offset: int
    """In code points, into the whole text of the source as `arcloop convert` writes it."""


def locate_offset(document: Document, offset: int) -> SourceLocation:
    """Return the source, page and source offset of the character `document.text[offset]`.

    A provenance field of the wrong type is a user's own field, and is ignored.
    """
    meta = document.meta
    names = (meta.get(SOURCE_FILE), meta.get(SOURCE_ID), document.id)
    source = next((str(name) for name in names if isinstance(name, str | int)), None)
    page = _get_integer(document, SOURCE_PAGE)
    if page is not None:
        page += bisect_right(_get_page_breaks(document), offset)
    return SourceLocation(source, page, (_get_integer(document, SOURCE_OFFSET) or 0) + offset)


def build_source_meta(source_file: str, page_starts: Sequence[int] = ()) -> dict[str, Any]:
    """Return the `meta` of a whole file. `page_starts` has the text offset of each page."""
    meta: dict[str, Any] = {SOURCE_FILE: source_file}
    return meta | _build_page_meta(1, page_starts[1:]) if page_starts else meta


def build_passage_meta(document: Document, start: int, end: int) -> dict[str, Any]:
    """Return the `meta` of the passage `document.text[start:end]`."""
    location = locate_offset(document, start)
    meta = document.meta | {SOURCE_OFFSET: location.offset}
    if document.id is not None:
        meta.setdefault(SOURCE_ID, document.id)
    if location.page is not None:
        breaks = _get_page_breaks(document)
        inner_breaks = breaks[bisect_right(breaks, start) : bisect_right(breaks, end - 1)]
        meta.pop(SOURCE_PAGE_BREAKS, None)
        meta |= _build_page_meta(location.page, [offset - start for offset in inner_breaks])
    return meta


def _build_page_meta(first_page: int, breaks: Sequence[int]) -> dict[str, Any]:
    return {SOURCE_PAGE: first_page} | ({SOURCE_PAGE_BREAKS: list(breaks)} if breaks else {})


def _get_integer(document: Document, name: str) -> int | None:
    value = document.meta.get(name)
    return value if type(value) is int else None


def _get_page_breaks(document: Document) -> list[int]:
    breaks = document.meta.get(SOURCE_PAGE_BREAKS)
    return breaks if isinstance(breaks, list) and set(map(type, breaks)) == {int} else []
