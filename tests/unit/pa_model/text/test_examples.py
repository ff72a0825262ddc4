from support.tagging import NEWS, make_document

from pa_model.text.examples import (
    SpanRelation,
    assign_layers,
    count_reachable_relations,
    make_examples,
)
from pa_model.text.segmentation import Segmentation, WordSpan


def test_nested_and_crossing_spans_go_to_further_layers():
    outer, inner, crossing = WordSpan(0, 4, "A"), WordSpan(0, 1, "B"), WordSpan(3, 5, "A")
    assert assign_layers([inner, crossing, outer]) == [[outer], [crossing, inner]]


def test_a_long_document_keeps_every_entity_and_near_relation():
    text = " ".join(f"{chr(65 + i)}x owns {chr(65 + i)}y and" for i in range(26))
    entities = [(f"{chr(65 + i)}{end}", "ORG") for i in range(26) for end in "xy"]
    document = make_document(text, entities, [(2 * i, "owns", 2 * i + 1) for i in range(26)])
    (examples,) = make_examples([document], Segmentation(), 16)
    learned = {
        (example.tokens[example.spans[head].start], example.tokens[example.spans[tail].start])
        for example in examples
        for head, tail, _ in example.relations
    }
    assert learned == {(f" {chr(65 + i)}x", f" {chr(65 + i)}y") for i in range(26)}


def test_a_span_that_ends_among_letters_is_learned_as_the_whole_word():
    ((example,),) = make_examples(
        [make_document("Two Norvexes", [("Norvex", "ORG")])], Segmentation()
    )
    assert example.spans == [WordSpan(1, 2, "ORG")]


def test_symmetric_relations_are_learned_both_ways():
    ((example,),) = make_examples(NEWS[:1], Segmentation(), symmetric_labels=["owns"])
    assert set(example.relations) == {SpanRelation(0, 1, "owns"), SpanRelation(1, 0, "owns")}


def test_reachable_relations_need_whole_words_in_one_window():
    text = "Norvex-owned Talmos buy Brix" + " and" * 200 + " Far"
    entities = [(name, "ORG") for name in ("Norvex", "Talmo", "Brix", "Far")]
    reached = [
        count_reachable_relations(make_document(text, entities, [(0, "r", t)])) for t in (1, 2, 3)
    ]
    assert reached == [0, 1, 0]


def test_a_boundary_inside_an_annotation_does_not_divide_the_example():
    document = make_document("Yahoo! Japan grew. Brix fell.", [("Yahoo! Japan", "ORG")])
    (examples,) = make_examples([document], Segmentation())
    assert ["".join(e.tokens) for e in examples] == [" Yahoo! Japan grew .", " Brix fell ."]
    assert examples[0].spans == [WordSpan(0, 3, "ORG")]
