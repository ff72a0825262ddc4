"""Every kind of annotation can be learned."""

import pytest
from support.tagging import NEWS, get_annotations, get_scores, make_document, train_to_overfit

from pa_model import Document

PAIR = [("Norvex", "ORG"), ("Talmo", "ORG")]
KINDS = {
    "several relations on a pair": [
        make_document(
            "Norvex owns and pays Talmo", PAIR, [(0, "owns", 1), (0, "pays", 1), (1, "owes", 0)]
        )
    ],
    "nested, a shared start, a tail inside its head": [
        make_document(
            "The Oslo Steel Bank of Norway grew",
            [("Oslo Steel Bank of Norway", "ORG"), ("Oslo Steel", "ORG"), ("Oslo", "LOC")],
            [(0, "based_in", 2), (1, "owns", 0)],
        )
    ],
    "two labels on a span": [
        make_document("Norvex grew", [("Norvex", "ORG"), ("Norvex", "BRAND")])
    ],
    "an entity related to itself": [make_document("Norvex hid Talmo", PAIR, [(0, "renamed", 0)])],
    "spans inside words": [
        make_document(
            "Norvex-made 40mg", [("Norvex", "ORG"), ("40", "N"), ("mg", "U")], [(1, "in", 2)]
        )
    ],
    "Chinese": [make_document("李明住在北京。", [("李明", "人"), ("北京", "地")], [(0, "住", 1)])],
    "across sentences": [make_document("Norvex grew. It bought Talmo.", PAIR, [(0, "owns", 1)])],
    "no entity types": [
        make_document(
            "Norvex owns Talmo", [("Norvex", "ENTITY"), ("Talmo", "ENTITY")], [(0, "owns", 1)]
        )
    ],
    "no relations": NEWS[2:],
    "no relation has a label": [make_document("Norvex owns Talmo", PAIR, [(0, None, 1)]), NEWS[2]],
}


@pytest.mark.parametrize("documents", KINDS.values(), ids=KINDS)
def test_a_model_can_overfit(documents):
    predicted = train_to_overfit(documents, epochs=40).extract(d.text for d in documents)
    assert list(map(get_annotations, predicted)) == list(map(get_annotations, documents))


def test_hundreds_of_relation_types():
    phrases = [f"{n // 15} by {n % 15}" for n in range(210)]
    documents = [make_document(f"Norvex {p} Talmo", PAIR, [(0, p, 1)]) for p in phrases]
    model = train_to_overfit(
        documents, epochs=36, batch_size=42, hidden_size=48, learning_rate=0.01
    )
    predicted = model.extract(documents)
    assert (
        sum(
            get_annotations(p) == get_annotations(d)
            for p, d in zip(predicted, documents, strict=True)
        )
        > 140
    )


def test_a_symmetric_relation_is_predicted_once():
    document = make_document("Norvex and Talmo", PAIR, [(1, "peer", 0)])
    (predicted,) = train_to_overfit([document], symmetric=("peer",)).extract([document.text])
    assert [(relation.head, relation.tail) for relation in predicted.relations] == [(0, 1)]
    assert predicted.relations[0].score > 0.8


@pytest.mark.parametrize("decoder", ["arcs", "rows"])
def test_an_unlabeled_relation_does_not_teach_that_there_is_none(decoder):
    unlabeled = make_document(NEWS[0].text, PAIR, [(0, None, 1)])
    model = train_to_overfit([NEWS[0], *[unlabeled] * 3], decoder=decoder, epochs=150)
    assert get_annotations(model.extract([NEWS[0].text])[0]) == get_annotations(NEWS[0])


@pytest.mark.parametrize("decoder", ["arcs", "rows"])
@pytest.mark.parametrize(
    "fields",
    [
        {"entities": NEWS[0].entities},
        {"entities": NEWS[0].entities, "relations": [], "disputed_relations": NEWS[0].relations},
        {"entities": [], "relations": [], "disputed_entities": NEWS[0].entities},
    ],
    ids=["no relations field", "disputed relation", "disputed entities"],
)
def test_what_is_not_annotated_is_no_negative_example(decoder, fields):
    partial = Document(text=NEWS[0].text, **fields)
    model = train_to_overfit([NEWS[0], *[partial] * 3], decoder=decoder, epochs=100)
    assert get_annotations(model.extract([NEWS[0].text])[0]) == get_annotations(NEWS[0])
    assert min(get_scores(model.extract([NEWS[0].text])[0])[1:]) > 0.5
