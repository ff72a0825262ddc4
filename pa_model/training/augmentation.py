"""Data augmentation: mention swapping, lower-casing and concatenation."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pa_model.config import TrainConfig
from pa_model.document import UNTYPED_ENTITY
from pa_model.text.examples import Example, SpanRelation
from pa_model.text.normalization import add_space
from pa_model.text.segmentation import WordSpan
from pa_model.text.sentences import Boundary

MAX_SWAPPED_WINDOWS = 3000
MAX_SWAPPED_WORDS = 100_000
"""With more data than either limit, names are varied enough, and their identity is informative."""
PERIOD_REMOVAL_RATE = 0.25


class Augmenter:
    def __init__(self, examples: Sequence[Example], config: TrainConfig) -> None:
        self._config = config
        word_count = sum(len(example.tokens) for example in examples)
        is_small = len(examples) <= MAX_SWAPPED_WINDOWS and word_count <= MAX_SWAPPED_WORDS
        self._swap_rate = config.mention_swap if is_small else 0.0
        self._mentions: dict[str, list[list[str]]] = defaultdict(list)
        for example in examples if self._swap_rate else ():
            for start, end, label in _find_swappable_spans(example):
                self._mentions[label].append(example.tokens[start:end])

    def augment_example(self, example: Example, rng: random.Random) -> Example:
        """Return a variant of `example` with a new seed."""
        example = self._swap_mentions(example, rng)
        tokens = example.tokens
        if rng.random() < self._config.lowercase_rate:
            tokens = [token.lower() for token in tokens]
        return replace(example, tokens=tokens, seed=rng.getrandbits(32))

    def augment_batch(self, examples: list[Example], rng: random.Random) -> list[Example]:
        """Concatenate the examples of some batches in pairs, which keeps their lengths similar.

        Sentence splitting misses boundaries, such as those after headings and abbreviations. This
        teaches the model to find them, and to relate nothing across them.
        """
        if rng.random() >= self._config.concatenation_rate:
            return examples
        shuffled = rng.sample(examples, len(examples))
        batch = shuffled[len(shuffled) // 2 * 2 :]
        for first, second in zip(shuffled[::2], shuffled[1::2], strict=False):
            if (
                len(first.tokens) + len(second.tokens) <= self._config.window
                and first.has_relation_annotations == second.has_relation_annotations
            ):
                batch.append(_concatenate_examples(first, second, rng))
            else:
                batch += [first, second]
        return batch

    def _swap_mentions(self, example: Example, rng: random.Random) -> Example:
        """Makes the model learn relations from context, and not from the names in them."""
        if not self._swap_rate or example.masked_words:
            return example
        tokens, boundaries, spans = list(example.tokens), list(example.boundaries), example.spans
        # From the right, so that a swap does not move the spans that are still to be visited.
        for start, end, label in reversed(_find_swappable_spans(example)):
            if rng.random() >= self._swap_rate:
                continue
            first, *others = rng.choice(self._mentions[label])
            growth = 1 + len(others) - (end - start)
            if len(tokens) + growth <= self._config.window:
                space = " " if tokens[start].startswith(" ") else ""
                tokens[start:end] = [space + first.lstrip(" "), *others]
                boundaries[start + 1 : end] = [Boundary.NONE] * len(others)
                spans = [
                    WordSpan(s + growth * (s >= end), e + growth * (e >= end), span_label)
                    for s, e, span_label in spans
                ]
        return replace(example, tokens=tokens, boundaries=boundaries, spans=spans)


def _find_swappable_spans(example: Example) -> list[WordSpan]:
    """Return the spans that overlap no other. Untyped mentions are not interchangeable."""
    coverage = Counter(word for span in example.spans for word in range(span.start, span.end))
    return [
        span
        for span in example.spans
        if span.label != UNTYPED_ENTITY
        and all(coverage[word] == 1 for word in range(span.start, span.end))
    ]


def _concatenate_examples(first: Example, second: Example, rng: random.Random) -> Example:
    offset, span_count = len(first.tokens), len(first.spans)
    last_used = max([1, *(span.end for span in first.spans), *(w + 1 for w in first.masked_words)])
    if first.tokens[-1] == " ." and offset > last_used and rng.random() < PERIOD_REMOVAL_RATE:
        offset -= 1
    return replace(
        first,
        tokens=[*first.tokens[:offset], add_space(second.tokens[0]), *second.tokens[1:]],
        boundaries=first.boundaries[:offset] + second.boundaries,
        spans=first.spans + [WordSpan(s + offset, e + offset, n) for s, e, n in second.spans],
        relations=first.relations
        + [SpanRelation(h + span_count, t + span_count, n) for h, t, n in second.relations],
        masked_words=first.masked_words + [word + offset for word in second.masked_words],
    )
