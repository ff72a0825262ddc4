from math import inf

import numpy as np
import pytest
import torch
from support.tagging import (
    NEWS,
    get_annotations,
    get_scores,
    make_document,
    make_tiny_config,
    train_to_overfit,
)

from pa_model import Document
from pa_model.models.supervised.crf import read_best_paths
from pa_model.models.supervised.layers import make_length_mask
from pa_model.models.supervised.pruning import PruningMargins, find_likely_positions
from pa_model.models.supervised.rows import RowsDecoder
from pa_model.models.supervised.tags import BEGIN, INSIDE, OUTSIDE, SINGLE, count_tags
from pa_model.schema import Schema

SCHEMA = Schema(labels=[("entity", "A"), ("entity", "B"), ("relation", "r")])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("ablation", [{}, {"self_matching": False}, {"position_attention": False}])
@torch.no_grad()
def test_compact_rows_equal_whole_rows_in_which_other_words_must_be_o(seed, ablation):
    torch.manual_seed(seed)
    decoder = RowsDecoder(make_tiny_config(**ablation), SCHEMA, width=6)
    for weight in decoder.crf.parameters():
        weight.normal_()
    lengths = torch.tensor([12, 1, 7, 12])
    terms = decoder.scorer.compute_terms(3 * torch.randn(4, 12, 6))
    targets = (torch.rand(4, 12) < 0.5) & make_length_mask(lengths, 12)
    queries = [(w, p) for w, length in enumerate(lengths.tolist()) for p in range(length)]

    spans, losses = decoder.decode_rows(terms, lengths, np.array(queries), targets)

    terms.word[~targets, 1:] = -inf
    distribution = decoder.build_distribution(terms, lengths, lengths, queries)
    expected_spans, expected_losses = read_best_paths(distribution.decode_best_paths())
    assert len(expected_spans)
    spans = spans[np.argsort(spans.owners, kind="stable")]
    for name, column in vars(expected_spans).items():
        assert getattr(spans, name) == pytest.approx(column, abs=1e-4)
    assert losses == pytest.approx(expected_losses, abs=1e-4)


@torch.no_grad()
def test_the_word_after_an_entity_stays_open_within_its_window():
    scorer = RowsDecoder(make_tiny_config(), SCHEMA, width=6).scorer
    terms = scorer.compute_terms(torch.zeros(2, 5, 6))
    terms.word[..., OUTSIDE] = 10
    terms.word[[0, 0, 1], [1, 4, 2], count_tags(0) + SINGLE] = 20
    mask = make_length_mask(torch.tensor([5, 3]), 5)

    starts, targets = find_likely_positions(scorer, terms, mask, [0, 1], PruningMargins())

    assert starts.int().tolist() == [[0, 1, 0, 0, 1], [0, 0, 1, 0, 0]]
    assert targets.int().tolist() == [[0, 1, 1, 0, 1], [0, 0, 1, 0, 0]]


@torch.no_grad()
def test_words_cut_off_from_every_start_are_pruned():
    scorer = RowsDecoder(make_tiny_config(), SCHEMA, width=6).scorer
    terms = scorer.compute_terms(torch.zeros(1, 9, 6))
    terms.word[..., OUTSIDE] = 10
    terms.word[0, 2, count_tags(0) + BEGIN] = 20
    terms.word[0, [0, 3, 4, 7], count_tags(0) + INSIDE] = 20

    _, targets = find_likely_positions(
        scorer, terms, torch.ones(1, 9).bool(), [0, 1], PruningMargins()
    )

    assert targets.int().tolist() == [[0, 0, 1, 1, 1, 1, 0, 0, 0]]


@pytest.fixture(scope="module")
def model():
    return train_to_overfit(NEWS, preset="paper", epochs=80, attention_size=24)


def test_pruning_keeps_what_decoding_everything_finds(model, monkeypatch):
    texts = [document.text for document in NEWS]
    pruned = model.extract(texts)
    monkeypatch.setattr(model.tagger.decoder, "margins", PruningMargins(inf, inf))
    assert any(document.relations for document in pruned)
    assert list(map(get_annotations, pruned)) == list(map(get_annotations, model.extract(texts)))


def test_relations_over_given_entities_do_not_depend_on_the_batch(model, monkeypatch):
    def find_no_targets(*arguments):
        starts, _ = find_likely_positions(*arguments)
        return starts, torch.zeros_like(starts)

    # Looking for entities would now prune every tail from its rows.
    monkeypatch.setattr("pa_model.models.supervised.rows.find_likely_positions", find_no_targets)
    given = make_document(NEWS[1].text, [("Ada Lind", "PER"), ("Brix", "ORG"), ("Oslo", "LOC")])
    (alone,) = model.extract([given], keep_entities=True)
    together, _ = model.extract([given, Document(text=given.text)], keep_entities=True)
    assert get_annotations(alone) == get_annotations(together) == get_annotations(NEWS[1])
    assert get_scores(alone) == pytest.approx(get_scores(together))
