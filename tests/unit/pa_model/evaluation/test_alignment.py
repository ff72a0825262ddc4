import random

import pytest
from support.corpus import get_triples, make_corpus, make_sentence

from pa_model import ArcloopError, Document, Entity
from pa_model.evaluation.alignment import align_predictions

GOLD = make_corpus(4, ["owns"])
OWNS = make_sentence("Norvex", "owns", "Talmar")
EMPTY = Document(text=OWNS.text, entities=[])


def set_ids(documents, *ids):
    return [d.model_copy(update={"id": i}) for d, i in zip(documents, ids, strict=True)]


def test_the_text_decides_and_neither_the_order_nor_the_id():
    predictions = set_ids([OWNS, *GOLD[::-1]], 0, 1, 2, 3, 4)
    aligned = align_predictions(set_ids(GOLD, 1, 2, 3, 4), predictions, "p.jsonl")
    assert [document.id for document in aligned] == [4, 3, 2, 1]


def test_a_missing_prediction_is_an_error_that_shows_where_the_texts_differ():
    other = make_sentence("Norvex", "owns", "Tolmar")
    with pytest.raises(ArcloopError, match=r"1 of the 5 .* document 5: at offset 13 it has 'almar"):
        align_predictions([*GOLD, OWNS], [*GOLD, other], "p.jsonl")


def test_a_repeated_text_is_matched_by_id_then_by_order():
    gold = set_ids([OWNS, OWNS], 1, 2)
    by_id = align_predictions(gold, set_ids([EMPTY, OWNS], "2", "1"), "p.jsonl")
    assert [len(document.entities) for document in by_id] == [2, 0]
    assert align_predictions(gold, [EMPTY, OWNS], "p.jsonl") == [EMPTY, OWNS]
    assert align_predictions(gold, [OWNS], "p.jsonl") == [OWNS, OWNS]
    with pytest.raises(ArcloopError, match="2 predictions that differ"):
        align_predictions([OWNS], [EMPTY, OWNS], "p.jsonl")


@pytest.mark.parametrize("seed", range(10))
def test_offsets_are_converted_when_only_whitespace_differs(seed):
    rng, text, entities = random.Random(seed), "", []
    for word in ("Norvex", "owns", "Talmar", "."):
        text += "".join(rng.choices(" \n\xa0", k=rng.randrange(3)))
        if word.istitle():
            entities.append(Entity(start=len(text), end=len(text) + len(word), label="ORG"))
        text += word
    prediction = Document(text=text, entities=entities, relations=OWNS.relations)
    (aligned,) = align_predictions([OWNS], [prediction], "p.jsonl")
    assert (aligned.text, get_triples(aligned)) == (OWNS.text, get_triples(OWNS))
