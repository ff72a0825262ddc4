import pytest
from support.corpus import make_corpus

from pa_model import Document, Entity
from pa_platform.retraining.policy import (
    count_changes,
    get_required_change_count,
    hash_annotations,
    is_retraining_due,
)

SENTENCES = make_corpus(12, ["owns"])


def test_additions_edits_and_deletions_are_changes():
    assert count_changes({"1": "a", "2": "b", "3": "c"}, {"1": "a", "2": "x", "4": "d"}) == 3


def test_metadata_is_not_a_change():
    (document,) = make_corpus(1, ["owns"])
    with_metadata = document.model_copy(update={"meta": {"source": "wire"}})
    without_relations = document.model_copy(update={"relations": []})
    assert hash_annotations([document]) == hash_annotations([with_metadata])
    assert hash_annotations([document]) != hash_annotations([without_relations])


def test_the_required_changes_grow_with_the_data():
    counts = [get_required_change_count(size, SENTENCES) for size in (0, 10, 200, 5000)]
    assert counts == [10, 5, 40, 100]
    assert not is_retraining_due(200, 39, SENTENCES)
    assert is_retraining_due(200, 40, SENTENCES)


@pytest.mark.parametrize(
    ("entity_count", "expected_counts"), [(0, [10, 5]), (17, [3, 5]), (50, [1, 5]), (300, [1, 2])]
)
def test_long_documents_start_a_training_sooner(entity_count, expected_counts):
    entities = [Entity(start=i, end=i + 1, label="X") for i in range(entity_count)]
    documents = [Document(text="x" * 300, entities=entities)]
    assert [get_required_change_count(size, documents) for size in (0, 1)] == expected_counts


def test_a_pause_starts_any_training_but_the_first():
    assert not is_retraining_due(0, 9, SENTENCES, is_idle=True)
    assert is_retraining_due(0, 10, SENTENCES)
    assert not is_retraining_due(0, 0, [])
    assert is_retraining_due(200, 1, SENTENCES, is_idle=True)
    assert not is_retraining_due(200, 0, SENTENCES, is_idle=True)
