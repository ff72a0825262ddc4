import pytest
from support.corpus import make_corpus

from pa_model.hashing import hash_text
from pa_platform.retraining.gate import is_sufficient_evidence
from pa_platform.retraining.planning import split_documents

DOCUMENTS = make_corpus(600, ["owns"])


def hash_texts(documents):
    return frozenset(hash_text(document.text) for document in documents)


def test_a_first_model_trains_on_all_of_a_few_annotations():
    splits = split_documents(DOCUMENTS[:19], None)
    assert (splits.training, splits.validation, splits.held_out) == (DOCUMENTS[:19], [], [])


def test_nothing_is_held_out_if_it_would_be_too_little_to_compare_on():
    assert split_documents(DOCUMENTS[:14], hash_texts(DOCUMENTS[:10])).training == DOCUMENTS[:14]


@pytest.mark.parametrize("seed", range(5))
def test_every_retraining_of_a_growing_project_can_be_compared(seed):
    documents = make_corpus(600, ["owns", "supplies"], seed=seed)
    trained_on, count = hash_texts(documents[:10]), 15
    while count <= len(documents):
        splits = split_documents(documents[:count], trained_on)

        evidence = [d for d in splits.held_out if hash_text(d.text) not in trained_on]
        assert is_sufficient_evidence(evidence, must_be_beaten=False)
        assert len(splits.held_out) <= max(5, count // 5)
        assert hash_texts(splits.held_out).isdisjoint(
            hash_texts(splits.training + splits.validation)
        )
        assert len(splits.training + splits.validation + splits.held_out) == count
        trained_on |= hash_texts(splits.training + splits.validation)
        count += max(5, count // 5)


def test_unchanged_annotations_are_compared_on_the_same_documents():
    first = split_documents(DOCUMENTS[:30], None)
    assert split_documents(DOCUMENTS[:30], hash_texts(first.training)) == first


def test_a_new_label_is_trained_on_at_once():
    first = split_documents(DOCUMENTS[:30], None)
    for seed in range(20):
        added = make_corpus(1, ["supplies"], seed=seed)
        assert (
            added[0] in split_documents(DOCUMENTS[:30] + added, hash_texts(first.training)).training
        )


@pytest.mark.parametrize(("count", "expected"), [(10, 0), (19, 0), (20, 10), (60, 20), (150, 30)])
def test_more_is_held_out_against_a_model_from_outside(count, expected):
    splits = split_documents(DOCUMENTS[:count], frozenset(), must_be_beaten=True)
    assert len(splits.held_out) == expected


def test_a_text_stays_in_its_split_as_a_large_project_grows():
    early, late = split_documents(DOCUMENTS[:500], None), split_documents(DOCUMENTS * 2, None)
    assert early.validation
    for split in ("training", "validation", "held_out"):
        assert hash_texts(getattr(early, split)) <= hash_texts(getattr(late, split))
