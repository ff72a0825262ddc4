"""Converts the words of a window into a transformer's subwords."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from tokenizers import Tokenizer

from pa_model.text.scripts import is_single_character_word

MAX_WORD_SUBWORDS = 12
MAX_RUN_LENGTH = 100
"""The maximum number of characters that are tokenized together, which is WordPiece's limit."""
_SENTENCEPIECE_SPACE = "▁"


class SubwordMode(StrEnum):
    """What the tokenizer is applied to. The values are stored with a model."""

    RUNNING_TEXT = "running_text"
    """Runs of attached words, so that one subword may cover several words."""
    WORDS = "words"
    """Each word alone."""


class EncodedWords(NamedTuple):
    ids: list[list[int]]
    """For each word, the subwords that start in it. Empty only for one of `continuations`."""
    continuations: Sequence[int] = ()
    """The indices of the words that start inside a subword of an earlier word."""


class SubwordTokenizer:
    def __init__(self, tokenizer: Tokenizer, position_count: int, mode: SubwordMode) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self.mode = tokenizer, mode
        sample = tokenizer.encode("a")
        ordinary = [i for i, is_special in enumerate(sample.special_tokens_mask) if not is_special]
        self.prefix_ids: list[int] = sample.ids[: ordinary[0]]
        self.suffix_ids: list[int] = sample.ids[ordinary[-1] + 1 :]
        self.max_length = position_count - len(self.prefix_ids) - len(self.suffix_ids)
        self._is_sentencepiece = sample.tokens[ordinary[0]].startswith(_SENTENCEPIECE_SPACE)
        self._unknown_token = getattr(tokenizer.model, "unk_token", None)
        # Tokenizers drop control characters, but each word needs a vector.
        self._placeholder_ids: list[int] = tokenizer.encode("?", add_special_tokens=False).ids
        self.encode_token = lru_cache(maxsize=2**16)(self._encode_token)
        self._encode_cached_run = lru_cache(maxsize=2**12)(self._encode_run)
        self.is_uncased = self.encode_token(" A") == self.encode_token(" a")

    def encode_words(self, tokens: Sequence[str]) -> EncodedWords:
        """Return at most `max_length` subwords for a window, without the special tokens."""
        words, continuations = self._encode_window(tokens)
        limit = MAX_WORD_SUBWORDS
        # If a window overflows, its longest words are truncated and no word is lost.
        while sum(map(len, words)) > self.max_length:
            limit -= 1
            words = [ids[:limit] for ids in words]
        return EncodedWords(words, continuations)

    def _encode_window(self, tokens: Sequence[str]) -> EncodedWords:
        if self.mode is SubwordMode.WORDS or (
            not self._is_sentencepiece and "".join(tokens).isascii()
        ):
            return EncodedWords(list(map(self.encode_token, tokens)))
        words: list[list[int]] = []
        continuations: list[int] = []
        for run in self._split_runs(tokens):
            if len(run) == 1:
                words.append(self.encode_token(run[0]))
            else:
                encoded = self._encode_cached_run(tuple(run))
                continuations += [len(words) + index for index in encoded.continuations]
                words += encoded.ids
        return EncodedWords(words, continuations)

    def _split_runs(self, tokens: Sequence[str]) -> Iterator[Sequence[str]]:
        """Yield the runs of words that are tokenized together. No subword crosses a space.

        SentencePiece would take each word that it gets alone for one that follows a space.
        WordPiece and byte-level BPE split at punctuation themselves, so they need only the
        characters of Chinese and similar scripts joined.
        """
        start = length = 0
        for index, token in enumerate(tokens):
            if index and not (
                token[0] != " "
                and length + len(token) <= MAX_RUN_LENGTH
                and (
                    self._is_sentencepiece
                    or all(map(is_single_character_word, tokens[index - 1 : index + 1]))
                )
            ):
                yield tokens[start:index]
                start, length = index, 0
            length += len(token)
        yield tokens[start:]

    def _encode_run(self, tokens: Sequence[str]) -> EncodedWords:
        encoding = self.tokenizer.encode("".join(tokens), add_special_tokens=False)
        # WordPiece replaces a whole run by the unknown token if it lacks one character.
        if self._unknown_token in encoding.tokens:
            return EncodedWords(list(map(self.encode_token, tokens)))
        word_ends = list(accumulate(map(len, tokens)))[:-1]
        words: list[list[int]] = [[] for _ in tokens]
        continuations: set[int] = set()
        for subword_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            first, last = bisect_right(word_ends, start), bisect_right(word_ends, end - 1)
            words[first].append(subword_id)
            continuations.update(range(first + 1, last + 1))
        return EncodedWords(
            [
                ids[:MAX_WORD_SUBWORDS] if ids or index in continuations else self._placeholder_ids
                for index, ids in enumerate(words)
            ],
            sorted(continuations),
        )

    def _encode_token(self, token: str) -> list[int]:
        encoding = self.tokenizer.encode(token, add_special_tokens=False)
        ids: list[int] = encoding.ids
        # SentencePiece puts a space before any input, which would double the length of Chinese.
        if (
            self.mode is SubwordMode.WORDS
            and len(ids) > 1
            and encoding.tokens[0] == _SENTENCEPIECE_SPACE
        ):
            ids = ids[1:]
        return ids[:MAX_WORD_SUBWORDS] or self._placeholder_ids
