"""Splits raw text into words, the units that the tagger labels, with exact offsets."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate

import regex  # type: ignore[import-untyped]

from pa_model.text.scripts import UNSPACED_SCRIPTS

MAX_TOKEN_LENGTH = 40

# Hangul has spaces, but attaches particles to names.
_LETTER = rf"[\p{{L}}--[{UNSPACED_SCRIPTS}\p{{Hangul}}]]"
_LETTERS = rf"[{_LETTER}\p{{M}}]"
# Format characters (Cf), such as soft hyphens, are invisible: they neither end nor form a word.
_WORD = rf"{_LETTER}{_LETTERS}*(?:\p{{Cf}}+{_LETTERS}+)*|\d+(?:\p{{Cf}}+\d+)*|[^\s\p{{Cf}}]\p{{M}}*"
_WORD_PATTERN = regex.compile(f"({_WORD})", regex.V1)
_WORD_OR_ESCAPE_PATTERN = regex.compile(f"(-[LR][RSC]B-|{_WORD})", regex.V1)
_INVISIBLE_PATTERN = regex.compile(r"\p{Cf}+")


@dataclass(frozen=True)
class Words:
    """A text's words: runs of letters, runs of digits, and each other character."""

    tokens: list[str]
    """Each word without invisible characters, truncated, and with a leading space if it follows
    whitespace."""
    starts: list[int]
    ends: list[int]

    def get_word_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of words that overlap a character range. Empty for whitespace."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def get_character_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the character range of a non-empty range of words."""
        return self.starts[start], self.ends[end - 1]


def split_words(text: str, merge_bracket_escapes: bool = False) -> Words:
    """Split `text`. With `merge_bracket_escapes`, Penn Treebank's `-LRB-` is a single word."""
    pattern = _WORD_OR_ESCAPE_PATTERN if merge_bracket_escapes and "B-" in text else _WORD_PATTERN
    # Separators and words alternate.
    parts = pattern.split(text)
    offsets = list(accumulate(map(len, parts)))
    if not text.isascii() and _INVISIBLE_PATTERN.search(text):
        parts = [part if part.isascii() else _INVISIBLE_PATTERN.sub("", part) for part in parts]
    separators = [" ", *parts[2::2]]
    tokens = [
        " " + word[:MAX_TOKEN_LENGTH] if separator else word[:MAX_TOKEN_LENGTH]
        for separator, word in zip(separators, parts[1::2], strict=False)
    ]
    return Words(tokens, offsets[:-1:2], offsets[1::2])
