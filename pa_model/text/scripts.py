"""Classifies tokens by their writing system."""

from functools import lru_cache

import regex  # type: ignore[import-untyped]

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The contents of a character class: the scripts that have no spaces between words."""

# Unicode assigns CJK punctuation and the prolonged sound mark to no single script.
_UNSPACED_PATTERN = regex.compile(rf" ?[{UNSPACED_SCRIPTS}\u3001-\u303f\u30fb\u30fc]")
_HANGUL_PATTERN = regex.compile(r" ?\p{Hangul}")


@lru_cache(maxsize=2**16)
def is_unspaced(token: str) -> bool:
    """Return whether `token` belongs to a script that has no spaces between words."""
    return bool(_UNSPACED_PATTERN.match(token))


@lru_cache(maxsize=2**16)
def is_hangul(token: str) -> bool:
    return bool(_HANGUL_PATTERN.match(token))


def is_single_character_word(token: str) -> bool:
    """Return whether `token` belongs to a script in which each character is split off as a word."""
    return is_unspaced(token) or is_hangul(token)
