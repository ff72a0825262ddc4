"""Finds where a text gives a second name, as in "World Health Organization (WHO)"."""

import re
from collections.abc import Iterator

from pa_model.document import Document
from pa_model.graph.names.normalization import is_acronym
from pa_model.graph.names.vocabulary import FUNCTION_WORDS

MAX_GAP_LENGTH = 60
MIN_SHARED_LETTERS = 0.6
"""The share of an acronym's letters that its full name must have. It may be a translation."""

_CUE = r"known\s+as|also\s+called|abbreviated(?:\s+(?:as|to))?|a\.?k\.?a\.?|nicknamed|officially"
_ALIAS_GAP = re.compile(
    r"""[\s,;("”]*(?:(?:also|better|best|commonly|formerly|often|originally)\s+)*"""
    rf"""(?:{_CUE})[\s,:"“]+(?:the[\s"“]+)?"""
)
_PARENTHESIS_GAP = re.compile(r"""\s*\([\s;,"“]*(?:(?:the|or)[\s"“]+)?""")
_LATIN_LETTER = re.compile(r"[A-Za-z]")


def find_definitions(document: Document) -> Iterator[tuple[int, int]]:
    """Yield the entity indices of each name and the second name that the text gives it."""
    text, entities = document.text, document.entities
    previous_by_label: dict[str, int] = {}
    for index in sorted(range(len(entities)), key=lambda index: entities[index].start):
        second = entities[index]
        previous = previous_by_label.get(second.label, index)
        previous_by_label[second.label] = index
        first = entities[previous]
        if not 0 < second.start - first.end <= MAX_GAP_LENGTH:
            continue
        gap = text[first.end : second.start]
        if _ALIAS_GAP.fullmatch(gap) or (
            _PARENTHESIS_GAP.fullmatch(gap)
            and _is_second_name(text[first.start : first.end], text[second.start : second.end])
        ):
            yield previous, index


def _is_second_name(name: str, parenthesized: str) -> bool:
    """Return whether `parenthesized` names the same entity, unlike in "Paris (France)"."""
    if _LATIN_LETTER.search(name) and not _LATIN_LETTER.search(parenthesized):
        return parenthesized[0].isalpha()
    short, full = sorted((name, parenthesized), key=len)
    if " " in short or not is_acronym(short):
        return False
    letters = [character for character in short.lower() if character.isalpha()]
    full = full.lower().removeprefix("the ")
    # The test of Schwartz and Hearst (2003).
    remaining = iter(full)
    if full[:1] in letters[:1] and all(letter in remaining for letter in letters):
        return True
    initials = {word[0] for word in re.findall(r"\w+", full) if word not in FUNCTION_WORDS}
    return sum(letter in initials for letter in letters) >= MIN_SHARED_LETTERS * len(letters)
