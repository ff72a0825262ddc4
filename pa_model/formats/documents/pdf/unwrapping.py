"""Joins the lines of a PDF's paragraphs, and removes the hyphens that line wrapping added.

The document's own vocabulary decides each hyphen, so no language needs a dictionary.
"""

import re
from collections import Counter
from itertools import pairwise

from pa_model.formats.documents.pdf.lines import SOFT_HYPHEN, Line

MIN_COMPOUND_PART_LENGTH = 3

_WORD = re.compile(r"[^\W_]+")
_WORD_PAIR = re.compile(r"(?<![^\W_])(?=([^\W_]+-[^\W_]+))")
_HYPHENS = ("-", "\u2010")
_CONJUNCTIONS = frozenset(["and", "or", "und", "oder", "et", "ou"])
# Thai, Lao, Chinese, Japanese and their punctuation. Korean has spaces.
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
_BREAKABLE_PUNCTUATION = re.compile(r"\S[/–—]$")


def join_lines(paragraphs: list[list[Line]], page_count: int) -> tuple[str, list[int]]:
    """Return the text, with a blank line between paragraphs, and the offset of each page."""
    hyphenation = _Hyphenation(paragraphs)
    chunks: list[str] = []
    page_starts: list[int] = []
    length = 0
    for lines in paragraphs:
        for line, following in zip(lines, [*lines[1:], None], strict=True):
            page_starts += [length] * (line.page_index + 1 - len(page_starts))
            if following is None:
                chunks.append(line.text.removesuffix(SOFT_HYPHEN) + "\n\n")
            else:
                chunks.append(hyphenation.unwrap_line(line.text, following.text))
            length += len(chunks[-1])
    text = "".join(chunks).removesuffix("\n\n")
    return text, page_starts + [len(text)] * (page_count - len(page_starts))


class _Hyphenation:
    def __init__(self, paragraphs: list[list[Line]]) -> None:
        self._counts: Counter[str] = Counter()
        breaks = []
        for lines in paragraphs:
            text = "\n".join(line.text for line in lines).lower()
            self._counts.update(_WORD.findall(text) + _WORD_PAIR.findall(text))
            for line, following in pairwise(lines):
                if parts := _split_at_hyphen(line.text.lower(), following.text.lower()):
                    self._counts.subtract(parts)  # The halves of a word are not words.
                    breaks.append(parts)
        joined_count = sum(self._counts[left + right] > 0 for left, right in breaks)
        compound_count = sum(self._counts[f"{left}-{right}"] > 0 for left, right in breaks)
        # Word processors do not hyphenate by default, and break lines only at existing hyphens.
        self._is_hyphenated = 2 * joined_count >= compound_count

    def unwrap_line(self, text: str, following: str) -> str:
        """Return `text` with the ending that joins it to the `following` line."""
        if text.endswith(SOFT_HYPHEN):
            return text[:-1]
        if parts := _split_at_hyphen(text, following):
            left, right = parts
            if right in _CONJUNCTIONS and not self._counts[(left + right).lower()]:
                return text + " "  # As in "pre- and post-war".
            return text if self._is_compound(left, right) else text[:-1]
        if _UNSPACED_SCRIPT.match(text[-1]) and _UNSPACED_SCRIPT.match(following):
            return text
        return text if _BREAKABLE_PUNCTUATION.search(text[-2:]) else text + " "

    def _is_compound(self, left: str, right: str) -> bool:
        joined_count = self._counts[(left + right).lower()]
        compound_count = self._counts[f"{left}-{right}".lower()]
        if joined_count or compound_count:
            return compound_count > joined_count
        has_case_change = right[:2].isupper() != left[-1].isupper() or right.istitle()
        is_between_syllables = min(len(left), len(right)) > 1 and (left[-1] + right[0]).isalpha()
        if has_case_change or not is_between_syllables or not self._is_hyphenated:
            return True
        return all(
            len(part) >= MIN_COMPOUND_PART_LENGTH and self._counts[part.lower()] > 0
            for part in (left, right)
        )


def _split_at_hyphen(text: str, following: str) -> tuple[str, str] | None:
    """Return the letters and digits on both sides of a hyphen that ends the line `text`."""
    if not text.endswith(_HYPHENS):
        return None
    reversed_left, right = _WORD.match(text[-2::-1]), _WORD.match(following)
    return (reversed_left[0][::-1], right[0]) if reversed_left and right else None
