"""Finds sentence and paragraph boundaries. A single line break is whitespace."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from enum import IntEnum

import regex  # type: ignore[import-untyped]

from pa_model.text.abbreviations import ABBREVIATIONS, SENTENCE_OPENERS, TITLES
from pa_model.text.scripts import is_hangul, is_unspaced
from pa_model.text.words import Words


class Boundary(IntEnum):
    """What separates a word from the previous word. The values are stored in manifests."""

    NONE = 0
    SENTENCE = 1
    PARAGRAPH = 2


_PARAGRAPH_BREAK = regex.compile(r"\R[\h\p{Cf}]*+\R|\u2029")
_LIST_ITEM = regex.compile(r"\R\h*+(?=[-*•‣◦]\h)")
_UNAMBIGUOUS_TERMINATORS = frozenset("。！？।؟")
_TERMINATOR_TOKENS = frozenset(
    prefix + character for character in (*".!?", *_UNAMBIGUOUS_TERMINATORS) for prefix in ("", " ")
)
_CLOSING_CHARACTERS = frozenset(")]'\"’”»」』）")
_OPENING_CHARACTERS = frozenset("(['\"`‘“«„¿¡")
_MAX_OPENING_CHARACTERS = 3
_CITATION_MARK = regex.compile(r"\[\d[\d, –-]*\]")
_MAX_CITATION_WORDS = 12


def find_boundaries(
    text: str, words: Words, abbreviations: Collection[str] = (), legacy_rules: bool = False
) -> list[int]:
    """Return the `Boundary` before each word, which is `NONE` for the first.

    An ambiguous period is no boundary: a model can learn a missed boundary, but it cannot
    recover an entity or a relation from a false one. `legacy_rules`, for the token formats of
    older models, omits the rules for citation marks and for Chinese, Japanese and Korean.
    """
    tokens = words.tokens
    boundaries = [0] * (len(tokens) + 1)
    is_caseless = text.islower() or text.isupper()
    for index in [i for i, token in enumerate(tokens) if token in _TERMINATOR_TOKENS]:
        start = _skip_closing_characters(tokens, index + 1)
        if not legacy_rules:
            start = _skip_citation_marks(tokens, start)
        if start < len(tokens) and (
            _ends_sentence(tokens, index, start, is_caseless, abbreviations)
            or (not legacy_rules and _ends_cjk_sentence(tokens, index, start))
        ):
            boundaries[start] = Boundary.SENTENCE
    if not text.isprintable():
        for pattern, boundary in (
            (_LIST_ITEM, Boundary.SENTENCE),
            (_PARAGRAPH_BREAK, Boundary.PARAGRAPH),
        ):
            for match in pattern.finditer(text):
                boundaries[bisect_left(words.starts, match.end())] = boundary
    boundaries[0] = Boundary.NONE
    return boundaries[:-1]


def is_abbreviation(token: str, abbreviations: Collection[str] = ()) -> bool:
    """Return whether a period after `token` may be part of it, as after an initial."""
    word = token.lstrip(" ").lower()
    return (len(word) == 1 and word.isalpha()) or word in ABBREVIATIONS or word in abbreviations


def _skip_closing_characters(tokens: Sequence[str], index: int) -> int:
    """Return the first index from `index` on that is no closing bracket or quotation mark."""
    while index < len(tokens) and tokens[index].lstrip(" ") in _CLOSING_CHARACTERS:
        # After a space, a straight quotation mark that touches the next word opens a quotation.
        following = tokens[index + 1] if index + 1 < len(tokens) else " "
        if tokens[index] in (' "', " '") and following[0] != " ":
            break
        index += 1
    return index


def _skip_citation_marks(tokens: Sequence[str], index: int) -> int:
    """Return the index after the marks such as "[3]" or "[4, 7-9]" that are attached at `index`."""
    while index < len(tokens) and tokens[index] == "[":
        candidate = tokens[index : index + _MAX_CITATION_WORDS]
        if "]" not in candidate:
            break
        length = candidate.index("]") + 1
        if not _CITATION_MARK.fullmatch("".join(candidate[:length])):
            break
        index += length
    return index


def _ends_cjk_sentence(tokens: Sequence[str], index: int, start: int) -> bool:
    """Chinese and Japanese have no space after `!` or `?`, and a Hangul syllable is no initial."""
    if index == 0 or tokens[start] in _TERMINATOR_TOKENS:
        return False
    if tokens[index].lstrip(" ") == ".":
        return is_hangul(tokens[index - 1]) and tokens[start][0] == " "
    return is_unspaced(tokens[index - 1])


def _ends_sentence(
    tokens: Sequence[str], index: int, start: int, is_caseless: bool, abbreviations: Collection[str]
) -> bool:
    """Return whether the terminator at `index` makes the word at `start` begin a sentence."""
    terminator = tokens[index].lstrip(" ")
    if terminator in _UNAMBIGUOUS_TERMINATORS:
        return tokens[start] not in _TERMINATOR_TOKENS
    if index == 0 or tokens[start][0] != " ":
        return False
    candidates = (
        token.lstrip(" ") for token in tokens[start : start + _MAX_OPENING_CHARACTERS + 1]
    )
    next_word = next((word for word in candidates if word not in _OPENING_CHARACTERS), "")
    if not next_word[:1].isalnum() or (next_word.islower() and not is_caseless):
        return False
    if terminator != ".":
        return True
    previous = [token.lstrip(" ").lower() for token in tokens[max(0, index - 2) : index]]
    if previous == [".", "."]:
        return False  # An ellipsis.
    if previous[-1] == "no" and next_word.isdigit():
        return False
    if is_abbreviation(previous[-1], abbreviations):
        is_opener = next_word.istitle() and next_word.lower() in SENTENCE_OPENERS
        return is_opener and previous[-1] not in TITLES
    return True
