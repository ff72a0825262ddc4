import random

from support.tagging import make_document

from pa_model import Document
from pa_model.labels import LabelSet
from pa_model.models.teachers.dictionary import DictionaryTeacher


def make_teacher(**terms):
    return DictionaryTeacher(LabelSet(entities={"Drug": [], "Site": [], **terms}, relations=["at"]))


def find_mentions(teacher, text):
    return [(e.text, e.label) for e in teacher.extract([text])[0].entities if e.score > 0.5]


def test_one_annotation_is_suggested_in_the_next_text():
    teacher = make_teacher()
    adapted = teacher.with_annotations([make_document("Give heparin.", [("heparin", "Drug")])])

    assert find_mentions(adapted, "Heparin, not heparinase.") == [("Heparin", "Drug")]
    assert adapted.unsupported_labels == ["Site", "at"]
    assert find_mentions(teacher, "Heparin") == []


def test_the_longest_term_wins_across_line_breaks_and_soft_hyphens():
    teacher = make_teacher(Site=["arm", "upper arm"])
    assert find_mentions(teacher, "the up\xadper\narm") == [("up\xadper\narm", "Site")]


def test_short_terms_match_in_case():
    assert find_mentions(make_teacher(Site=["US"]), "Tell us in the US.") == [("US", "Site")]


def test_terms_that_annotators_leave_unmarked_are_withdrawn():
    annotations = [make_document("Use lead.", [("lead", "Drug")])]
    annotations += [make_document(f"They lead team {n}.", []) for n in range(2)]
    assert find_mentions(make_teacher().with_annotations(annotations), "We lead.") == []

    rejections = [make_document(f"A water {n}.", []) for n in range(3)]
    listed = make_teacher(Drug=["water"])
    assert find_mentions(listed, "water") and not find_mentions(
        listed.with_annotations(rejections), "water"
    )


def test_a_label_that_the_label_set_lacks_is_never_suggested():
    teacher = make_teacher().with_annotations([make_document("heparin", [("heparin", "Old")])])
    assert find_mentions(teacher, "heparin") == []


def test_offsets_are_exact_in_any_script():
    rng, terms = random.Random(0), ["北京", "Köln", "naïve T cell", "IL-2"]
    teacher = make_teacher(Site=terms)
    for _ in range(50):
        parts = rng.choices([*terms, "😀", "and", "\r\n"], k=8)
        mentions = [text for text, _ in find_mentions(teacher, " ".join(parts))]
        assert mentions == [part for part in parts if part in terms]


def test_ids_meta_and_given_entities_are_kept():
    given = make_document("a heparin", [("a", "Site")], id=7, meta={"page": 1})
    teacher = make_teacher(Drug=["heparin"])

    kept, bare = teacher.extract([given, Document(text="heparin")], keep_entities=True)

    assert (kept.id, kept.meta) == (7, {"page": 1})
    assert [(e.text, e.score) for e in kept.entities] == [("a", None)]
    assert [e.text for e in bare.entities] == ["heparin"]
