"""Divides windows into batches of similar length and size."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from pa_model.text.windows import IntArray


def batch_by_length(lengths: IntArray, batch_words: int, thread_count: int) -> Iterator[IntArray]:
    """Yield batches of indices into `lengths`, longest first and equally many for each thread."""
    order = np.argsort(-lengths, kind="stable")
    lengths, word_count = lengths[order], int(lengths.sum())
    thread_count = thread_count if word_count > batch_words // 2 else 1
    batch_count = thread_count * ceil(word_count / (thread_count * batch_words))
    batch_indices = (lengths.cumsum() - lengths / 2) * batch_count // max(1, word_count)
    start = 0
    while start < len(order):
        end = int(np.searchsorted(batch_indices, batch_indices[start], side="right"))
        # This bound keeps a few long windows from padding very many short ones.
        end = min(end, start + ceil(2 * batch_words / lengths[start]))
        yield order[start:end]
        start = end
