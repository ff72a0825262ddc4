"""Finds running headers, footers and page numbers, which interrupt sentences between pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pa_model.formats.documents.pdf.lines import Line, Page

MARGIN_FRACTION = 0.2
"""A header or footer is within this fraction of the page's height from its edge."""
MAX_HEADER_ROWS = 4
MIN_GAP_EMS = 1.7
"""The distance between baselines that separates a header or footer from the body."""

_PAGE_NUMBER = re.compile(
    r"(?:(?i:page|p\.) ?|[-–—] ?)?(?:\d{1,4}|[ivxl]{1,6})(?: ?(?:of|/) ?\d+| ?[-–—])?"
)
_NUMBER = re.compile(r"\d{1,6}")
_SENTENCE = re.compile(r"(?:\S+ ){2,}\S*[.!?](?<! al\.)(?<!Inc\.)(?<!Ltd\.)")
_POSITION_TOLERANCE = 3


def remove_running_headers(pages: list[Page]) -> list[Line]:
    """Remove the running headers, footers and page numbers from `pages`, and return them."""
    candidates_by_position: dict[int, list[Line]] = defaultdict(list)
    for page in pages:
        for line in _find_margin_lines(page):
            position = round(line.baseline - page.top)
            nearby = _list_nearby_positions(position)
            known = (other for other in nearby if other in candidates_by_position)
            candidates_by_position[next(known, position)].append(line)
    line_counts = Counter(round(line.baseline - page.top) for page in pages for line in page.lines)
    headers: set[Line] = set()
    for position, candidates in candidates_by_position.items():
        line_count = sum(line_counts[other] for other in _list_nearby_positions(position))
        headers.update(_select_running_lines(candidates, line_count, len(pages)))
    removed = [line for page in pages for line in page.lines if line in headers]
    for page in pages:
        page.lines = [line for line in page.lines if line not in headers]
    return removed


def _list_nearby_positions(position: int) -> range:
    return range(position - _POSITION_TOLERANCE, position + _POSITION_TOLERANCE + 1)


def _find_margin_lines(page: Page) -> Iterator[Line]:
    """Yield the lines near the top and bottom edges that a gap separates from the body."""
    margin = MARGIN_FRACTION * (page.bottom - page.top)
    lines = sorted(page.lines, key=lambda line: line.baseline)
    for edge, ordered in ((page.top, lines), (page.bottom, lines[::-1])):
        count = row_count = 0
        for index, (line, inner) in enumerate(pairwise([*ordered, None]), 1):
            assert line is not None
            if abs(line.baseline - edge) > margin or row_count >= MAX_HEADER_ROWS:
                break
            if edge == page.top and _SENTENCE.fullmatch(line.text):
                break
            if inner is None:
                # A page whose only text is in a margin: a scan with a stamp, or a short body.
                count = index if page.has_content or _PAGE_NUMBER.fullmatch(line.text) else count
                break
            gap = abs(inner.baseline - line.baseline) / min(line.font_size, inner.font_size)
            row_count += gap > 0.5
            count = index if gap > MIN_GAP_EMS else count
        yield from ordered[:count]


def _select_running_lines(lines: list[Line], line_count: int, page_count: int) -> list[Line]:
    """Return those of the margin `lines` at one height that repeat, or that count the pages.

    `line_count` is the number of all lines at that height, including those of the body.
    """
    pages_by_key = defaultdict(set)
    for line in lines:
        for key in _list_keys(line):
            pages_by_key[key].add(line.page_index)
    min_page_count = 2 if page_count < 6 else 3
    running = [
        line
        for line in lines
        if any(len(pages_by_key[key]) >= min_page_count for key in _list_keys(line))
        or _is_page_number(line, page_count)
    ]
    # Where the body starts, a heading such as "Example" repeats by chance.
    if 2 * len(running) <= line_count:
        return [line for line in running if _is_page_number(line, page_count)]
    # Where nearly all lines are headers, so are the titles of short chapters.
    if len(running) >= max(0.8 * line_count, page_count / 3):
        sizes = {round(line.font_size) for line in running}
        return [line for line in lines if round(line.font_size) in sizes]
    return running


def _list_keys(line: Line) -> list[tuple[str, int | None]]:
    """Return the text, and for each number the text without it and its offset from the page."""
    keys: list[tuple[str, int | None]] = [(line.text, None)]
    for match in _NUMBER.finditer(line.text):
        rest = line.text[: match.start()] + line.text[match.end() :]
        keys.append((rest.strip(), int(match[0]) - line.page_index))
    return keys


def _is_page_number(line: Line, page_count: int) -> bool:
    if not _PAGE_NUMBER.fullmatch(line.text):
        return False
    return not line.text.isdigit() or int(line.text) <= page_count
