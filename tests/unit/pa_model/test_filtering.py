import math

import pytest

from pa_model import ArcloopError, Document, Entity, Extractor, Relation
from pa_model.filtering import filter_by_score

DOCUMENT = Document(
    text="a b c d",
    entities=[
        Entity(start=2 * index, end=2 * index + 1, label="X", score=score)
        for index, score in enumerate([0.2, 0.5, 0.9, None])
    ],
    relations=[
        Relation(head=0, tail=1, label="weak_head", score=0.9),
        Relation(head=1, tail=2, label="at_minimum", score=0.5),
        Relation(head=2, tail=1, label="weak", score=0.4),
        Relation(head=3, tail=2, label="annotated"),
    ],
    disputed_relations=[Relation(head=0, tail=3, label="x"), Relation(head=2, tail=3, label="y")],
)


def list_relations(relations):
    return [(relation.head, relation.label, relation.tail) for relation in relations]


def test_items_below_the_minimum_are_dropped_and_indices_are_updated():
    filtered = filter_by_score(DOCUMENT, 0.5)
    assert filtered.entities == DOCUMENT.entities[1:]
    assert list_relations(filtered.relations) == [(0, "at_minimum", 1), (2, "annotated", 1)]
    assert list_relations(filtered.disputed_relations) == [(1, "y", 2)]


def test_the_minimum_can_depend_on_the_item():
    filtered = filter_by_score(DOCUMENT, lambda item: math.inf if item.label == "weak" else 0)
    assert filtered.entities == DOCUMENT.entities
    assert [r.label for r in filtered.relations] == ["weak_head", "at_minimum", "annotated"]


def test_absent_annotations_stay_absent():
    assert not filter_by_score(Document(text="a"), 0.5).annotated
    entities_only = Document(text=DOCUMENT.text, entities=DOCUMENT.entities)
    assert not filter_by_score(entities_only, 0.5).has_relation_annotations


def test_the_extractor_applies_and_validates_min_score():
    class IdentityModel:
        def extract(self, texts, keep_entities):
            return texts

    extractor = Extractor(IdentityModel())
    assert extractor.extract([DOCUMENT]) == [DOCUMENT]
    assert extractor.extract([DOCUMENT], min_score=0.6)[0].entities == DOCUMENT.entities[2:]
    for min_score in (-0.1, 50, math.nan):
        with pytest.raises(ArcloopError, match="from 0 to 1"):
            extractor.extract([DOCUMENT], min_score=min_score)
