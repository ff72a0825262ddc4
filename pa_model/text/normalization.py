"""Removes the differences between tokenized and typed text from a list of tokens."""

import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from pa_model.text.scripts import is_hangul, is_unspaced
from pa_model.text.sentences import is_abbreviation

MIN_UPPERCASE_WORDS = 3
"""An upper-case sentence with fewer words keeps its case, as they may be acronyms."""

_CHARACTER_MAP = str.maketrans("‘’‚ʼ“”„«»`‐‑−", "''''" + '"' * 6 + "---")
_ESCAPES = dict(zip(["-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-"], "()[]{}", strict=True))
_TRAILING_CHARACTERS = frozenset(",.;:!?%)]}")
_LEADING_CHARACTERS = frozenset("([{$€£")
_INFIX_CHARACTERS = frozenset("-/")
_CLITICS = frozenset(["s", "t", "d", "m", "re", "ve", "ll"])
_PUNCTUATION_TOKENS = frozenset(
    prefix + character
    for character in (*_TRAILING_CHARACTERS, *_LEADING_CHARACTERS, *_INFIX_CHARACTERS, "'", '"')
    for prefix in ("", " ")
)


def normalize_tokens(
    tokens: Sequence[str],
    boundaries: Sequence[int],
    abbreviations: Collection[str],
    legacy_rules: bool = False,
) -> list[str]:
    """Return one token for each token, with canonical characters, spacing and case.

    Tokenizers insert spaces around punctuation, so those spaces are set as people type them.
    The exception is the period, which is attached only if it belongs to the word, as in "Inc.".
    An upper-case sentence is converted to lower case, which training augments for.
    `legacy_rules` omits the rules for scripts that have no spaces or no case.
    """
    normalized = list(map(_normalize_characters, tokens))
    punctuation = _find_punctuation(normalized)
    is_tokenized = _is_tokenized(normalized, punctuation)
    for index in punctuation:
        if normalized[index].lstrip(" ") != ".":
            _normalize_spacing(normalized, index)
        elif not is_tokenized and _precedes_space(normalized, index):
            is_attached = index > 0 and is_abbreviation(normalized[index - 1], abbreviations)
            normalized[index] = "." if is_attached else " ."
    applies_script_rules = not legacy_rules and not "".join(normalized).isascii()
    if applies_script_rules:
        _normalize_script_spacing(normalized)
    starts = [index for index, boundary in enumerate(boundaries) if boundary]
    for start, end in pairwise([0, *starts, len(tokens)] if tokens else []):
        normalized[start] = add_space(normalized[start])
        sentence = normalized[start:end]
        if (
            "".join(sentence).isupper()
            and sum(map(str.isupper, sentence)) >= MIN_UPPERCASE_WORDS
            and not (applies_script_rules and any(map(_is_caseless_word, sentence)))
        ):
            normalized[start:end] = map(str.lower, sentence)
    return normalized


def detach_punctuation(tokens: Sequence[str]) -> list[str]:
    """Return the tokens as a tokenized corpus has them, with spaces around punctuation."""
    detached, punctuation = list(tokens), _find_punctuation(tokens)
    for index in [] if _is_tokenized(tokens, punctuation) else punctuation:
        character = tokens[index].lstrip(" ")
        following = tokens[index + 1] if index + 1 < len(tokens) else " "
        if character in _LEADING_CHARACTERS or (character == '"' and tokens[index][0] == " "):
            detached[index + 1 : index + 2] = map(add_space, detached[index + 1 : index + 2])
        elif character == "'" and following == "s":
            detached[index] = " '"
        elif character not in _INFIX_CHARACTERS and _precedes_space(tokens, index):
            belongs_to_word = character == "." and is_abbreviation(tokens[index - 1])
            detached[index] = tokens[index] if belongs_to_word else add_space(character)
    return detached


def add_space(token: str) -> str:
    return token if token[0] == " " else " " + token


@lru_cache(maxsize=2**16)
def _normalize_characters(token: str) -> str:
    word = token.lstrip(" ")
    # NFKC turns an isolated accent into a space and a combining mark.
    normalized = unicodedata.normalize("NFKC", _ESCAPES.get(word, word)).replace(" ", "") or word
    return token[: -len(word)] + normalized.translate(_CHARACTER_MAP)


def _find_punctuation(tokens: Sequence[str]) -> list[int]:
    return [index for index, token in enumerate(tokens) if token in _PUNCTUATION_TOKENS]


def _precedes_space(tokens: Sequence[str], index: int) -> bool:
    """Return whether no letter or digit follows directly, as one does in "3.5"."""
    return index + 1 == len(tokens) or not tokens[index + 1][0].isalnum()


def _is_tokenized(tokens: Sequence[str], punctuation: Sequence[int]) -> bool:
    """Return whether a tokenizer has already decided which periods belong to words."""
    periods = {index for index in punctuation if tokens[index].lstrip(" ") == "."}
    # People also type spaces around an ellipsis.
    ellipses = {index for index in periods if index - 1 in periods or index + 1 in periods}
    marks = {tokens[i] for i in punctuation if i not in ellipses and _precedes_space(tokens, i)}
    return "," not in marks and not marks.isdisjoint((" ,", " .", " )"))


def _is_caseless_word(token: str) -> bool:
    return unicodedata.category(token.lstrip(" ")[0]) == "Lo"


def _normalize_script_spacing(tokens: list[str]) -> None:
    """Remove the spaces that a word segmenter or line wrapping adds to unspaced text, in place."""
    is_in_unspaced_text, previous = False, ""
    for index, token in enumerate(tokens):
        word = token.lstrip(" ")
        if is_unspaced(word):
            is_in_unspaced_text = True
            tokens[index] = token if is_hangul(previous) else word
        elif word[0].isalpha():
            if is_in_unspaced_text and not is_hangul(word):
                tokens[index] = add_space(token)
            is_in_unspaced_text = False
        elif (word == "." and is_hangul(previous)) or (
            is_in_unspaced_text and not (previous.isdigit() and word.isdigit())
        ):
            tokens[index] = word
        previous = word


def _normalize_spacing(tokens: list[str], index: int) -> None:
    """Set the spaces before and after the punctuation at `index`, in place."""
    character = tokens[index].lstrip(" ")
    following = tokens[index + 1] if index + 1 < len(tokens) else " "
    if character == '"':
        # Spaced on both sides, since tokenized text does not tell opening from closing marks.
        tokens[index], following = ' "', add_space(following)
    elif character in _LEADING_CHARACTERS:
        following = following.lstrip(" ")
    elif _precedes_space(tokens, index) or (character == "'" and following.lower() in _CLITICS):
        tokens[index] = character
        if character in _INFIX_CHARACTERS:
            following = following.lstrip(" ")
    if index + 1 < len(tokens):
        tokens[index + 1] = following
