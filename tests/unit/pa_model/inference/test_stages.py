import numpy as np
from support.tagging import make_document

from pa_model import Document
from pa_model.inference.batching import batch_by_length
from pa_model.inference.merging import merge_entities
from pa_model.inference.pairs import PairGenerator
from pa_model.inference.splitting import split_documents
from pa_model.inference.tables import SpanTable
from pa_model.schema import Schema
from pa_model.text.segmentation import Segmentation
from pa_model.text.sentences import Boundary

SCHEMA = Schema(labels=[("entity", "X"), ("relation", "r")], signatures=[("X", "r", "X")])


def test_of_overlapping_spans_from_two_windows_the_more_probable_is_kept():
    group = split_documents([Document(text="a " * 20)], Segmentation(), SCHEMA, 12, False)
    assert group.windows.tolist() == [[0, 12], [8, 20]]
    spans = SpanTable(*map(np.array, ([0, 1], [8, 10], [11, 12], [1, 1], [0.6, 0.9])))
    entities = merge_entities(group, spans, allow_nesting=True)
    assert (entities.starts.tolist(), entities.ends.tolist()) == ([10], [12])


def test_each_pair_within_the_sentence_distance_is_generated_once():
    names = [f"N{letter}x" for letter in "abcdefghijkl"]
    document = make_document(" ".join(f"{name} grew." for name in names), [(n, "X") for n in names])
    segmentation = Segmentation(max_relation_boundary=Boundary.SENTENCE, max_sentence_distance=1)
    group = split_documents([document], segmentation, SCHEMA, 24, keep_entities=True)
    generator = PairGenerator(group, group.given_entities, SCHEMA, segmentation)
    windows = np.arange(len(group.windows))
    mentions, indices = generator.find_mentions(windows)
    assert len(mentions) > len(names)
    expected = [[i, j] for i in range(12) for j in range(12) if abs(i - j) == 1]
    assert sorted(indices[generator.generate_pairs(windows, mentions)].tolist()) == expected


def test_batches_hold_each_window_once_with_bounded_padding():
    lengths = np.array([1] * 900 + [128] * 2 + [30] * 50)
    batches = list(batch_by_length(lengths, batch_words=384, thread_count=2))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert max(len(batch) * lengths[batch].max() for batch in batches) < 3 * 384
