"""Resolves text direction: the Unicode bidirectional algorithm, reduced to two levels.

The browser orders the characters within a run of text. The layout needs only the order of runs.
"""

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

from pa_model.document import Document

_PARAGRAPH = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_IS_RTL_BY_CLASS = {"L": False, "R": True, "AL": True}
_NUMBER_CLASSES = ("EN", "AN")


class Directions(NamedTuple):
    """For each character, whether its paragraph and whether its run is right-to-left."""

    paragraph_is_rtl: list[bool]
    run_is_rtl: list[bool]


def resolve_directions(document: Document) -> Directions:
    """Return the directions of the text. An entity has one, so that its box is contiguous."""
    text = document.text
    if not _has_rtl_characters(text):
        return Directions([False] * len(text), [False] * len(text))
    directions = Directions([], [])
    for paragraph in _PARAGRAPH.findall(text):
        is_rtl = bool(_find_first_direction(paragraph))
        directions.paragraph_is_rtl.extend([is_rtl] * len(paragraph))
        directions.run_is_rtl.extend(_resolve_paragraph(paragraph, is_rtl))
    max_end, is_rtl = 0, False
    for entity in sorted(document.entities, key=lambda entity: (entity.start, -entity.end)):
        if entity.start >= max_end:
            first_direction = _find_first_direction(text[entity.start : entity.end])
            is_rtl = (
                directions.run_is_rtl[entity.start] if first_direction is None else first_direction
            )
        directions.run_is_rtl[entity.start : entity.end] = [is_rtl] * (entity.end - entity.start)
        max_end = max(max_end, entity.end)
    return directions


def isolate_text(text: str) -> str:
    """Wrap right-to-left text in isolates, so that it cannot reorder the arrows around it."""
    return f"\u2068{text}\u2069" if _has_rtl_characters(text) else text


def _has_rtl_characters(text: str) -> bool:
    return not text.isascii() and any(map(_get_strong_direction, set(text)))


def _get_strong_direction(character: str) -> bool | None:
    return _IS_RTL_BY_CLASS.get(unicodedata.bidirectional(character))


def _find_first_direction(text: str) -> bool | None:
    return next((d for d in map(_get_strong_direction, text) if d is not None), None)


def _resolve_paragraph(paragraph: str, is_rtl: bool) -> list[bool]:
    """Numbers and marks continue the preceding letter. Neutrals join equal neighbors."""
    directions: list[bool | None] = []
    last_strong = is_rtl
    for character in paragraph:
        bidi_class = unicodedata.bidirectional(character)
        if bidi_class == "NSM" and directions:
            directions.append(directions[-1])
        elif bidi_class in _IS_RTL_BY_CLASS or bidi_class in _NUMBER_CLASSES:
            last_strong = _IS_RTL_BY_CLASS.get(bidi_class, last_strong)
            directions.append(last_strong)
        else:
            directions.append(None)
    padded, resolved = [is_rtl, *directions, is_rtl], list[bool]()
    for direction, group in groupby(directions):
        length = len(list(group))
        if direction is None:
            before, after = padded[len(resolved)], padded[len(resolved) + length + 1]
            direction = bool(before) if before == after else is_rtl
        resolved += [direction] * length
    return resolved
