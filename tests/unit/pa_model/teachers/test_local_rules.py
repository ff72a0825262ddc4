import pytest

from pa_model.labels import EntityLabel, RelationLabel
from pa_model.models.teachers.cache import AnswerCache
from pa_model.models.teachers.local.classifier import Classifier
from pa_model.models.teachers.local.label_matching import get_template, match_types
from pa_model.models.teachers.local.patterns import PATTERN_TYPES, find_pattern_spans
from pa_model.models.teachers.local.sentences import split_sentences

TYPES = {"PER", "ORG", "LOC", "MISC", "Disease"} | PATTERN_TYPES


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("PERSON", None, {"PER"}),
        ("Companies", None, {"ORG"}),
        ("company_name", None, {"ORG"}),
        ("BirthPlace", None, {"LOC"}),
        ("disease", None, {"Disease"}),
        ("A", "the name of a city or a university", {"LOC", "ORG"}),
        ("Fee", "a price in euros", {"MONEY"}),
        ("Drug", "a chemical made by a company", set()),
        ("Person_Title", None, set()),
        ("Name", None, set()),
    ],
)
def test_labels_match_types_by_their_head_noun(name, description, expected):
    assert match_types(name, EntityLabel(description=description), TYPES) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("works_for", "A works for B."),
        ("Located_In", "A is located in B."),
        ("subsidiaryOf", "A is subsidiary of B."),
        ("ACQUIRED", "A acquired B."),
        ("{}", "A {} B."),
    ],
)
def test_a_template_is_made_of_the_name(name, expected):
    assert get_template(name, RelationLabel()).format(head="A", tail="B") == expected


def test_patterns_find_dates_and_quantities():
    (sentence,) = split_sentences(
        0, "On Nov. 22, 1963 May paid $1,200.50 or 3.5% for two acres, at 9:50 p.m. in 1999."
    )
    spans = find_pattern_spans(sentence.tokens)
    assert [(sentence.join_tokens(span.start, span.end), span.type) for span in spans] == [
        ("Nov. 22, 1963", "DATE"),
        ("$1,200.50", "MONEY"),
        ("3.5%", "PERCENT"),
        ("two acres", "QUANTITY"),
        ("9:50 p.m.", "TIME"),
        ("1999", "YEAR"),
    ]


def test_examples_move_a_classifier_away_from_its_prior():
    prior = {"a": 2.0, "b": -2.0}.get
    assert Classifier(prior, []).compute_probability({"a": 1}) == pytest.approx(0.881, abs=1e-3)

    fitted = Classifier(prior, [({"a": 1}, False)] * 20)

    assert fitted.compute_probability({"a": 1}) < 0.4
    assert fitted.compute_probability({"b": 1}) == pytest.approx(0.119, abs=1e-3)


def test_cached_answers_outlast_the_process_and_belong_to_one_model(tmp_path):
    calls = []

    def run_batch(queries):
        calls.extend(queries)
        return list(map(len, queries))

    assert AnswerCache(tmp_path).compute_answers("m", ["bb", "a", "bb"], run_batch, 1) == [2, 1, 2]
    assert AnswerCache(tmp_path).compute_answers("m", ["a", "ccc"], run_batch, 8) == [1, 3]
    AnswerCache(tmp_path).compute_answers("other", ["a"], run_batch, 8)
    assert calls == ["a", "bb", "ccc", "a"]
