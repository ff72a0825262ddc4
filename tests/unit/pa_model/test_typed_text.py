"""A model that was trained on tokenized single sentences, on text as people type it."""

import random

import pytest
from support.tagging import get_scores, make_document, make_tiny_config

from pa_model import train

FIRST_NAMES = ["Tomas", "Anna", "Robert", "Ines", "Yusuf", "Mei"]
LAST_NAMES = ["Quenby", "Brixton", "Blakey", "Halden", "Okoro"]
CITIES = ["Eldwick", "Marlow", "Talmora", "Norvik", "St. Ives", "Kent, Wash."]
TEXT = "Tomas Quenby lives in Eldwick."
TRIPLE = ("Tomas Quenby", "Eldwick")


@pytest.fixture(scope="module")
def extractor():
    rng, documents = random.Random(0), []
    for _ in range(60):
        person = f"{rng.choice(FIRST_NAMES)} {rng.choice(LAST_NAMES)}"
        city = rng.choice(CITIES).replace(",", " ,")
        entities = [(person, "PER"), (city, "LOC")]
        documents.append(
            make_document(f"{person} lives in {city} .", entities, [(0, "lives_in", 1)])
        )
    return train(
        documents, [], make_tiny_config(epochs=25, lowercase_rate=0.2, concatenation_rate=0.3)
    )


def extract_pairs(extractor, text):
    (document,) = extractor.extract([text])
    names = [entity.text for entity in document.entities]
    return [(names[relation.head], names[relation.tail]) for relation in document.relations]


@pytest.mark.parametrize(
    "variant",
    ["Tomas Quenby lives in Eldwick .", "Tomas\nQuenby lives\r\nin Eld\xadwick\u200b."],
    ids=ascii,
)
def test_spacing_line_wrapping_and_invisible_characters_change_no_score(extractor, variant):
    assert extract_pairs(extractor, TEXT) == [TRIPLE]
    expected, document = extractor.extract([TEXT, variant])
    assert get_scores(document) == pytest.approx(get_scores(expected), abs=1e-6)


@pytest.mark.parametrize("separator", [". ", ".\n", ".\n\n", "\n\n", " "], ids=ascii)
def test_sentences_are_not_linked(extractor, separator):
    text = f"{TEXT[:-1]}{separator}Anna Brixton lives in Marlow."
    assert extract_pairs(extractor, text) == [TRIPLE, ("Anna Brixton", "Marlow")]


def test_no_entity_spans_a_blank_line(extractor):
    (document,) = extractor.extract(["Tomas\n\nQuenby lives in Eldwick."])
    assert document.entities
    assert not any("\n" in entity.text for entity in document.entities)


@pytest.mark.parametrize("convert", [str.lower, str.upper])
def test_letter_case_does_not_collapse_the_model(extractor, convert):
    assert extract_pairs(extractor, convert(TEXT)) == [tuple(map(convert, TRIPLE))]
