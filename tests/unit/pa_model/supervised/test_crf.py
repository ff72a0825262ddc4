from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pa_model.models.supervised.crf import Crf, read_best_paths
from pa_model.models.supervised.tags import count_tags, decode_tags, encode_tags

pytestmark = pytest.mark.parametrize("use_scan", [False, True])


@pytest.fixture(autouse=True, scope="module")
def disable_small_scans():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pa_model.models.supervised.crf.SMALL_SCAN_CELLS", 0)
        yield


def make_random_crf(seed, label_count):
    torch.manual_seed(seed)
    crf = Crf(label_count)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    return crf


def list_segmentations(label_count, length, start=0):
    """Return each set of non-overlapping segments, without using the CRF's transition mask."""
    if start == length:
        return [[]]
    return list_segmentations(label_count, length, start + 1) + [
        [(start, end, label), *rest]
        for end, label in product(range(start + 1, length + 1), range(label_count))
        for rest in list_segmentations(label_count, length, end)
    ]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(1, 2), st.lists(st.integers(1, 5), min_size=1, max_size=3))
@torch.no_grad()
def test_the_crf_agrees_with_exhaustive_enumeration(use_scan, seed, label_count, lengths):
    crf = make_random_crf(seed, label_count)
    emissions = 2 * torch.randn(len(lengths), max(lengths), count_tags(label_count))
    spans, losses = read_best_paths(
        crf(emissions, torch.tensor(lengths), use_scan).decode_best_paths()
    )
    for index, length in enumerate(lengths):
        rows = list_segmentations(label_count, length)
        tags = torch.tensor([encode_tags(row, length) for row in rows])
        scores = emissions[index, torch.arange(length), tags].sum(1)
        scores += crf.transitions[tags[:, :-1], tags[:, 1:]].sum(1)
        expected = (scores + crf.first[tags[:, 0]] + crf.last[tags[:, -1]]).softmax(0)

        all_rows = crf(
            emissions[[index] * len(rows), :length], torch.full([len(rows)], length), use_scan
        )
        assert all_rows.compute_log_likelihood(tags).exp() == pytest.approx(expected, abs=1e-5)
        is_unknown = torch.rand(length) < 0.5
        is_compatible = ((tags[:, None] == tags) | is_unknown).all(2)
        marginalized = all_rows.compute_log_likelihood(tags, is_unknown.expand_as(tags)).exp()
        assert marginalized == pytest.approx(is_compatible.float() @ expected, abs=1e-5)

        best = spans[spans.owners == index]
        segments = list(zip(best.starts, best.ends, best.labels, strict=True))
        assert segments == rows[expected.argmax()]
        assert losses[index] == pytest.approx(-expected.max().log().item(), abs=1e-4)
        marginals = [
            expected[[segment in row for row in rows]].sum().item() for segment in segments
        ]
        assert best.scores == pytest.approx(marginals, abs=1e-4)


def test_long_rows_have_the_paths_and_gradients_of_single_rows(use_scan):
    crf = make_random_crf(0, 3)
    emissions = (3 * torch.randn(4, 77, count_tags(3))).requires_grad_()
    lengths = torch.tensor([77, 1, 64, 33])
    distribution = crf(emissions, lengths, use_scan)
    tags = distribution.decode_best_paths()[0].long()
    (gradient,) = torch.autograd.grad(distribution.compute_log_likelihood(tags).sum(), emissions)
    for row, length in enumerate(lengths):
        single = crf(emissions[row, None, :length], length[None])
        expected_tags = single.decode_best_paths()[0].long()
        assert torch.equal(tags[row, :length], expected_tags[0])
        (expected,) = torch.autograd.grad(single.compute_log_likelihood(expected_tags), emissions)
        torch.testing.assert_close(gradient[row], expected[row], atol=1e-4, rtol=0)


@torch.no_grad()
def test_no_segment_continues_where_that_is_forbidden(use_scan):
    crf, is_forbidden = Crf(1), torch.tensor([[False, False, True, False]])
    emissions = 9.0 * torch.nn.functional.one_hot(torch.tensor([encode_tags([(0, 4, 0)], 4)]), 5)
    for scores, crosses in (
        (emissions, True),
        (crf.forbid_continuations(emissions, is_forbidden), False),
    ):
        tags = crf(scores, torch.tensor([4]), use_scan).decode_best_paths()[0].long()
        _, starts, ends, _ = decode_tags(tags.numpy())
        assert np.any((starts < 2) & (ends > 2)) == crosses


def test_huge_scores_on_illegal_rows_stay_finite(use_scan):
    emissions = torch.zeros(1, 300, 5)
    emissions[:, :, 1] = 1e4
    emissions.requires_grad_()
    distribution = Crf(1)(emissions, torch.tensor([300]), use_scan)
    distribution.compute_log_likelihood(torch.zeros(1, 300, dtype=torch.long)).backward()
    assert emissions.grad.isfinite().all()
    spans, _ = read_best_paths(distribution.decode_best_paths().detach())
    assert len(spans)
    assert ((spans.scores >= 0) & (spans.scores <= 1)).all()
