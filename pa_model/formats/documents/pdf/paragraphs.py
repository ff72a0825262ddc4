"""Groups the lines of a PDF into paragraphs, which may continue across columns and pages."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from pa_model.formats.documents.pdf.lines import SOFT_HYPHEN, Line, Page
from pa_model.text.sentences import is_abbreviation

FONT_SIZE_TOLERANCE = 0.07
LINE_SPACING_TOLERANCE = 1.2
MAX_LINE_SPACING_EMS = 2.8
MIN_COLUMN_WIDTH_EMS = 10
"""Narrower text is a table cell or a label, whose lines seldom wrap."""
MAX_INTERRUPTING_PARAGRAPHS = 60

_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]」]*\d{0,2}$")
_BULLET = re.compile(r"[•◦▪■●‣∙]|[*–-] (?=[A-Z])")
_ENUMERATOR = re.compile(r"(?:[*–-]|\(?\w{1,2}\)|\d{1,2}\.|\[\d+\]) ")
_LEADER = re.compile(r"(?:\. ?){5}\s*\w+$")
_FIRST_WORD = re.compile(r"[\u2e80-\ud7af]|\S+")


@dataclass
class _Paragraph:
    lines: list[Line]
    can_continue: bool = False
    """Whether it ends its block with a full line."""
    is_continuation: bool = False
    """Whether it starts its block without an indent."""


def group_paragraphs(pages: list[Page]) -> list[list[Line]]:
    """Return the lines of each paragraph. Page indices never decrease in the result."""
    spacings = _measure_line_spacings(pages)
    paragraphs = [
        paragraph
        for page in pages
        for block in _split_blocks(page.lines, spacings)
        for paragraph in _split_paragraphs(block, page)
    ]
    merged: list[_Paragraph] = []
    for paragraph in paragraphs:
        if (index := _find_interrupted_paragraph(merged, paragraph)) is None:
            merged.append(paragraph)
            continue
        start = merged.pop(index)
        # A footnote moves before the paragraph, and a figure on the next page after it.
        last_page = start.lines[-1].page_index
        index += sum(other.lines[0].page_index == last_page for other in merged[index:])
        start.lines += paragraph.lines
        start.can_continue = paragraph.can_continue
        merged.insert(index, start)
    return [paragraph.lines for paragraph in merged]


def _measure_line_spacings(pages: list[Page]) -> dict[int, float]:
    """Return, by font size, the usual distance between baselines within a sentence, in ems."""
    counts: dict[int, Counter[float]] = defaultdict(Counter)
    for page in pages:
        for line, following in pairwise(page.lines):
            if _is_next_in_column(line, following) and _continues_sentence(line, following):
                counts[round(line.font_size)][round(_get_spacing(line, following), 1)] += 1
    return {size: counter.most_common(1)[0][0] for size, counter in counts.items()}


def _split_blocks(lines: list[Line], spacings: dict[int, float]) -> list[list[Line]]:
    """Split at each change of column or font size, and at each vertical gap."""
    blocks = [lines[:1]] if lines else []
    for line, following in pairwise(lines):
        max_spacing = LINE_SPACING_TOLERANCE * spacings.get(round(line.font_size), 1.3)
        if _is_next_in_column(line, following) and (
            _get_spacing(line, following) <= max_spacing or _continues_sentence(line, following)
        ):
            blocks[-1].append(following)
        else:
            blocks.append([following])
    return blocks


def _split_paragraphs(block: list[Line], page: Page) -> list[_Paragraph]:
    right_edge, first = _find_right_edge(block, page), block[0]
    is_indented = len(block) > 1 and first.left - block[1].left > 0.5 * first.font_size
    paragraphs = [_Paragraph([first], is_continuation=not is_indented)]
    for line, following in pairwise(block):
        if _starts_paragraph(line, following, right_edge, len(paragraphs[-1].lines) == 1):
            paragraphs.append(_Paragraph([]))
        paragraphs[-1].lines.append(following)
    last = block[-1]
    paragraphs[-1].can_continue = last.text.endswith(("-", SOFT_HYPHEN)) or (
        right_edge - last.right < 0.35 * (right_edge - last.left)
        and last.right - last.left > MIN_COLUMN_WIDTH_EMS * last.font_size
        and not _LEADER.search(last.text)
    )
    return paragraphs


def _find_right_edge(block: list[Line], page: Page) -> float:
    """Return where the block's lines wrap. A short block takes the edge of its column."""
    widest = max(block, key=lambda line: line.right)
    tolerance = 0.1 * (widest.right - widest.left)
    if sum(widest.right - line.right < tolerance for line in block) >= 3:
        return widest.right
    edges = sorted(
        line.right for line in page.lines if abs(line.left - widest.left) < 3 * widest.font_size
    )
    return max(widest.right, edges[len(edges) * 3 // 4])


def _starts_paragraph(line: Line, following: Line, right_edge: float, is_first_line: bool) -> bool:
    """Return whether `following`, directly below `line`, starts a paragraph."""
    size = line.font_size
    if _BULLET.match(following.text) or _LEADER.search(line.text):
        return True
    if line.text.endswith(("-", SOFT_HYPHEN)) or _continues_sentence(line, following):
        return False
    if right_edge - line.left < MIN_COLUMN_WIDTH_EMS * size:
        return not following.text[0].islower()
    word = _FIRST_WORD.findall(following.text)[0]
    word_width = (following.right - following.left) * (len(word) + 1) / len(following.text)
    unused_ems = (right_edge - line.right - word_width) / size
    if not _ends_sentence(line):
        return unused_ems > 4
    # After a paragraph's first line, an indent is a hanging one.
    is_indented = following.left - line.left > 0.5 * size and not is_first_line
    return unused_ems > 1 or is_indented or _ENUMERATOR.match(following.text) is not None


def _find_interrupted_paragraph(previous: list[_Paragraph], paragraph: _Paragraph) -> int | None:
    """Return the index of the paragraph that a column, page, footnote or figure cut off."""
    first = paragraph.lines[0]
    if not paragraph.is_continuation or _BULLET.match(first.text):
        return None
    is_after_body_text = False
    for index in reversed(range(len(previous))[-MAX_INTERRUPTING_PARAGRAPHS:]):
        candidate, last = previous[index], previous[index].lines[-1]
        if last.page_index < first.page_index - 1:
            break
        if not _has_same_font_size(last, first):
            is_heading = last.font_size > first.font_size and last.rotation == first.rotation
            is_after_body_text |= is_heading
            continue
        is_new_column = last.page_index < first.page_index or first.left > last.right
        is_adjacent = index == len(previous) - 1
        if (
            candidate.can_continue
            and is_new_column
            and (is_adjacent or _keeps_page_order(previous[index:], first))
            and not _ends_sentence(last)
            and (first.text[0].islower() or (not is_after_body_text and _is_prose(paragraph)))
        ):
            return index
        is_after_body_text = True
    return None


def _keeps_page_order(paragraphs: list[_Paragraph], continuation: Line) -> bool:
    """Return whether the first paragraph can be completed without enclosing another's page."""
    first_page, last_page = (paragraphs[0].lines[index].page_index for index in (0, -1))
    return all(
        {line.page_index for line in (other.lines[0], other.lines[-1])}
        in ({first_page} & {last_page}, {continuation.page_index} - {last_page})
        for other in paragraphs[1:]
    )


def _is_prose(paragraph: _Paragraph) -> bool:
    """Return False for what may be a heading in the font size of the body."""
    return len(paragraph.lines) > 1 or _ends_sentence(paragraph.lines[0])


def _ends_sentence(line: Line) -> bool:
    last_word = line.text.rpartition(" ")[2]
    if last_word.endswith(".") and is_abbreviation(last_word[:-1].rpartition(".")[2]):
        return False
    return _SENTENCE_END.search(last_word) is not None


def _continues_sentence(line: Line, following: Line) -> bool:
    return (
        following.text[0].islower()
        and line.right - line.left > MIN_COLUMN_WIDTH_EMS * line.font_size
        and line.right - line.left > 0.6 * (following.right - following.left)
        and not _ends_sentence(line)
        and not _ENUMERATOR.match(following.text)
    )


def _is_next_in_column(line: Line, following: Line) -> bool:
    return (
        _has_same_font_size(line, following)
        and 0.5 < _get_spacing(line, following) < MAX_LINE_SPACING_EMS
        and following.left < line.right
        and line.left < following.right + 4 * line.font_size
    )


def _has_same_font_size(line: Line, other: Line) -> bool:
    difference = abs(line.font_size - other.font_size)
    return line.rotation == other.rotation and difference < FONT_SIZE_TOLERANCE * line.font_size


def _get_spacing(line: Line, following: Line) -> float:
    return (following.baseline - line.baseline) / line.font_size
