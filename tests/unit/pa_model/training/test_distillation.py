from support.corpus import TINY, get_triples, make_corpus

from pa_model import Document, Entity, Relation, TrainConfig, train
from pa_model.hashing import hash_text
from pa_model.labels import LabelSet
from pa_model.models.teachers.dictionary import DictionaryTeacher
from pa_model.training.distillation import (
    MAX_TEACHER_WORDS,
    convert_scores,
    label_with_teacher,
    select_unlabeled,
)


def make_texts(count, prefix):
    return [Document(text=f"{prefix} {index}" + " word" * 98) for index in range(count)]


def test_the_teacher_fades_as_annotations_grow():
    unlabeled = make_texts(400, "new")
    counts = [len(select_unlabeled(make_texts(n, "old"), unlabeled)) for n in (0, 35, 80, 120)]
    assert counts == [170, 170, 80, 0]


def test_annotated_repeated_and_empty_texts_are_not_selected():
    texts = [Document(text=text) for text in ("A b", "c", " ", "C", "a  b")]
    assert select_unlabeled(texts[:1], texts) == [Document(text="c")]


def test_one_huge_text_is_truncated():
    (selected,) = select_unlabeled([], [Document(text="word " * 50_000)])
    assert len(selected.text.split()) == MAX_TEACHER_WORDS


def test_uncertain_predictions_count_neither_way():
    entities = [
        Entity(start=index, end=index + 1, label="X", score=score)
        for index, score in enumerate([0.3, 0.9, 0.1, 0.8])
    ]
    scored = [(1, 3, 0.7), (3, 1, 0.3), (0, 1, 0.9), (1, 1, 0.1)]
    relations = [Relation(head=h, tail=t, label="r", score=score) for h, t, score in scored]

    converted = convert_scores(Document(text="abcd", entities=entities, relations=relations))

    assert [entity.start for entity in converted.entities] == [1, 3]
    assert [entity.start for entity in converted.disputed_entities] == [0]
    assert [(r.head, r.tail) for r in converted.relations] == [(0, 1)]
    assert [(r.head, r.tail) for r in converted.disputed_relations] == [(1, 0)]


def test_a_teacher_that_misses_most_entities_labels_nothing():
    annotated, others = make_corpus(8, ["owns"]), make_corpus(8, ["owns"], seed=1)
    unlabeled = [Document(text=document.text) for document in others]
    names = [d.text[e.start : e.end] for d in annotated + others for e in d.entities]

    def label_texts(terms):
        teacher = DictionaryTeacher(LabelSet(entities={"ORG": terms}))
        return label_with_teacher(teacher, annotated, unlabeled)

    assert label_texts([]) == []
    assert [len(document.entities) for document in label_texts(names)] == [2] * 8


def test_the_student_learns_from_teacher_labels_but_has_not_seen_their_annotations():
    annotated = make_corpus(8, ["owns"], seed=1)
    taught = make_corpus(60, ["supplies"])

    model = train(annotated, [], TrainConfig(**TINY), teacher_labeled=taught).model

    owns, supplies = model.extract(["Norvex owns Talmar.", "Norvex supplies Talmar."])
    assert get_triples(owns) == {("Norvex", "owns", "Talmar")}
    assert get_triples(supplies) == {("Norvex", "supplies", "Talmar")}
    # The gate may therefore score the model on those texts, once they are annotated.
    assert model.trained_on == {hash_text(document.text) for document in annotated}
