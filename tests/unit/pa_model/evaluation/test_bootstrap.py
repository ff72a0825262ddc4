import numpy as np
import pytest

from pa_model.evaluation import Counts, DocumentCounts
from pa_model.evaluation.bootstrap import Estimate, compare_f1, estimate_f1


def simulate_counts(rng, document_count, mean_accuracy=0.7):
    """Errors are correlated within a document. The true F1 is `mean_accuracy`."""
    sizes = rng.integers(1, 9, document_count)
    correct = rng.binomial(sizes, rng.beta(2 * mean_accuracy, 2 - 2 * mean_accuracy, len(sizes)))
    return [
        DocumentCounts(relations=Counts(c, n, n))
        for c, n in zip(correct.tolist(), sizes.tolist(), strict=True)
    ]


@pytest.mark.parametrize(("document_count", "min_coverage"), [(5, 0.8), (60, 0.9)])
def test_the_interval_covers_the_true_f1(document_count, min_coverage):
    rng = np.random.default_rng(1)
    estimates = [estimate_f1(simulate_counts(rng, document_count)).relations for _ in range(100)]
    assert np.mean([e.low <= 0.7 <= e.high for e in estimates]) >= min_coverage
    assert np.mean([e.high - e.low for e in estimates]) < 1.5 / document_count**0.5


def test_a_perfect_score_on_few_items_has_a_wide_interval():
    estimates = estimate_f1([DocumentCounts(entities=Counts(2, 2, 2))] * 2)
    assert estimates.entities == Estimate(1, pytest.approx(0.676, abs=0.001), 1)
    assert estimates.relations == estimate_f1([]).relations == Estimate(0, 0, 1)


def test_the_order_of_documents_does_not_change_the_interval():
    counts = simulate_counts(np.random.default_rng(0), 40)
    assert estimate_f1(counts) == estimate_f1(counts[::-1])


def test_pairing_detects_a_small_consistent_gain():
    second = simulate_counts(np.random.default_rng(0), 100)
    first = [c + DocumentCounts(relations=Counts(1, 1, 1)) for c in second]
    second = [c + DocumentCounts(relations=Counts(i >= 12, 1, 1)) for i, c in enumerate(second)]
    assert estimate_f1(first).relations.low < estimate_f1(second).relations.value
    gain = compare_f1(first, second).relations
    assert gain.is_significant and 0 < gain.low < gain.value < gain.high
    assert not compare_f1(first, first).relations.is_significant


def test_no_difference_on_three_documents_is_significant():
    first, second = ([DocumentCounts(Counts(correct, 2, 2))] * 3 for correct in (2, 1))
    difference = compare_f1(first, second).entities
    assert (difference.value, difference.is_significant) == (0.5, False)
