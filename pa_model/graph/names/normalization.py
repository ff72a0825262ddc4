"""Reduces a name to the words that identify it."""

import re
import unicodedata
from itertools import groupby

from pa_model.graph.names.vocabulary import HONORIFICS, LEGAL_FORMS, TITLES

_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff®™]")
_PUNCTUATION_TABLE = str.maketrans("’‘ʼ“”‐‑–−", "'''\"\"----")
_POSSESSIVE = re.compile(r"(?<=[\w.])(?: ?'[sS]|(?<=s) ?')$")
_SPACED_JOINER = re.compile(r"(?<=\w) - (?=\w)")
# A period or a comma separates words, except inside a number.
_SEPARATOR = re.compile(r'[\s"()\[\]«»]+|[.,](?!\d)|(?<=[^\W\d])[.,]')
_INNER_HYPHEN = re.compile(r"(?<=\w)-(?=\w)|(?<=[^\W\d])(?=\d)")
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_MAX_CASE_SENSITIVE_LENGTH = 2


def split_name(name: str) -> list[str]:
    """Return the words of `name` without its article, possessive and separating punctuation.

    Consecutive initials become one word, and a legal form becomes its abbreviation.
    """
    if name.isascii() and name.replace(" ", "").isalpha():
        words = name.split()
    else:
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))
        text = _POSSESSIVE.sub("", " ".join(text.translate(_PUNCTUATION_TABLE).split()))
        text = _SPACED_JOINER.sub("-", text).replace("&", " and ")
        words = _SEPARATOR.sub(" ", text).split() or [name]
    if len(words) == 1 and words[0][-1] == "s" and words[0][:-1].isupper() and len(name) > 3:
        return [words[0][:-1]]  # A plural such as "NGOs".
    if len(words) > 1:
        if words[0].lower() == "the" or words[0] in ("a", "an"):
            del words[0]
        if min(map(len, words)) == 1:
            words = _join_initials(words)
        if len(words) > 1 and len(words[-1]) > 4 and words[-1].lower() in LEGAL_FORMS:
            words[-1] = LEGAL_FORMS[words[-1].lower()].title()
    return words


def remove_titles(words: list[str]) -> list[str]:
    """Return a personal name without titles. "Mr Lee" and "Mrs Lee" keep theirs."""
    # What precedes a title belongs to it, as in "Ohio Sen. Jane Lee".
    start = max((i for i, word in enumerate(words[:-2]) if word.lower() in TITLES), default=0)
    while start < len(words) - 1 and words[start].lower() in TITLES:
        start += 1
    if start and start == len(words) - 1 and words[start - 1].lower() in HONORIFICS:
        start -= 1
    return words[start:]


def build_key(words: list[str]) -> str:
    """Return a string that is equal for names that differ only in case or hyphens."""
    text = " ".join(words)
    if text.replace(" ", "").isalpha():
        # Case distinguishes symbols such as "Co" and "CO", or "mM" and "mm".
        is_symbol = len(text) <= _MAX_CASE_SENSITIVE_LENGTH and not text.isupper()
        return text if is_symbol else text.casefold()
    return _INNER_HYPHEN.sub(" ", text).casefold()


def remove_accents(word: str) -> str:
    """Return `word` without the diacritics of Latin letters."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))


def is_acronym(word: str) -> bool:
    """Return whether at least two characters of `word`, and half of them, are capitals."""
    return not word.istitle() and sum(map(str.isupper, word)) >= max(2, len(word) / 2)


def _join_initials(words: list[str]) -> list[str]:
    joined: list[str] = []
    for is_initial, group in groupby(words, lambda word: len(word) == 1 and word.isalpha()):
        run = list(group)
        joined += ["".join(run)] if is_initial else run
    return joined
