"""Finds the sentence that holds an entity, as the evidence for a relation."""

import re
from bisect import bisect_left, bisect_right
from itertools import compress, pairwise

from pa_model.document import Entity
from pa_model.text.sentences import find_boundaries
from pa_model.text.words import split_words

MAX_SENTENCE_LENGTH = 2_000
"""A longer run of text is split at a space. Otherwise the output would be quadratic in it."""

_POSSIBLE_BOUNDARY = re.compile(r"[.!?。！？।؟].|[\n-\r\x85\u2028\u2029]")


class SentenceIndex:
    """The sentences of one text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offsets = [0, len(text)]
        if _POSSIBLE_BOUNDARY.search(text):
            words = split_words(text)
            self._offsets[1:1] = compress(words.starts, find_boundaries(text, words))
        if len(text) > MAX_SENTENCE_LENGTH:
            self._split_long_sentences()

    def find_span(self, entity: Entity) -> tuple[int, int]:
        """Return the range of the sentences that `entity` overlaps, without outer whitespace."""
        start = self._offsets[bisect_right(self._offsets, entity.start) - 1]
        end = self._offsets[bisect_left(self._offsets, entity.end)]
        sentence = self._text[start:end]
        return (
            min(end - len(sentence.lstrip()), entity.start),
            max(start + len(sentence.rstrip()), entity.end),
        )

    def _split_long_sentences(self) -> None:
        offsets = [0]
        for start, end in pairwise(self._offsets):
            while end - start > MAX_SENTENCE_LENGTH:
                limit = start + MAX_SENTENCE_LENGTH
                start = self._text.rfind(" ", start + MAX_SENTENCE_LENGTH // 2, limit) + 1 or limit
                offsets.append(start)
            offsets.append(end)
        self._offsets = offsets
