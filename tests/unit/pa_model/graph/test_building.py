import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.graph_documents import parse_markup

from pa_model import ArcloopError, Document, Entity, Relation, build_graph
from pa_model.document import Triple
from pa_model.graph.sentences import MAX_SENTENCE_LENGTH


def list_triples(graph):
    return [(fact.head.name, fact.relation, fact.tail.name) for fact in graph.facts]


def test_mentions_are_grouped_and_sorted_by_support_and_score():
    twice = "{Ada} left {Oslo}. {ADA} quit {Oslo}."
    documents = [
        parse_markup("{Oslo} lost {Ada}.", (0, "left", 1, 0.95), (0, None, 1), id=1),
        parse_markup(twice, (0, "left", 1, 0.4), (2, "left", 3, 0.9), id=1),
        parse_markup("{Ada} fled {Oslo} for {Rome}.", (0, "left", 1, 0.6)),
    ]
    graph = build_graph(iter(documents))
    assert list_triples(graph) == [
        ("Ada", "left", "Oslo"),
        ("Oslo", "related_to", "Ada"),
        ("Oslo", "left", "Ada"),
    ]
    assert [(f.support, f.score, f.documents) for f in graph.facts] == [
        (3, 0.9, 2),
        (1, 1, 1),
        (1, 0.95, 1),
    ]
    assert [(e.text, e.source, e.score) for e in graph.facts[0].evidence] == [
        ("ADA quit Oslo.", "1", 0.9),
        ("Ada fled Oslo for Rome.", "document 3", 0.6),
        ("Ada left Oslo.", "1", 0.4),
    ]
    assert {node.names for node in graph.nodes} == {("Ada", "ADA"), ("Oslo",)}
    assert [fact.support for fact in build_graph(documents, min_score=0.6).facts] == [2, 1, 1]


def test_evidence_is_a_whole_sentence_with_its_file_page_and_offsets():
    meta = {"source_file": "a.pdf", "source_offset": 500, "source_page": 3}
    passage = parse_markup(
        "Title\n\nIt rained. Dr. {Ada} of\nNorvex Inc. left {Oslo} today.\n\nEnd",
        (0, "left", 1),
        meta=meta | {"source_page_breaks": [7]},
    )
    (fact,) = build_graph([passage, passage.model_copy(update={"meta": meta})]).facts
    sentence = "Dr. Ada of\nNorvex Inc. left Oslo today."
    assert fact.evidence[0] == (sentence, "a.pdf", 4, 518, 557, 522, 525, 546, 550, 1)
    assert (fact.support, fact.documents) == (2, 1)


def test_each_row_of_a_workbook_is_a_source():
    meta = {"source_file": "a.xlsx", "source_sheet": "News"}
    rows = [parse_markup("{a} {b}", (0, "r", 1), meta=meta | {"source_row": n}) for n in (2, 3)]
    (fact,) = build_graph(rows).facts
    assert (fact.documents, fact.evidence[0].source) == (2, "a.xlsx, News, row 2")


def test_a_relation_between_sentences_has_both_as_evidence():
    (fact,) = build_graph([parse_markup("{Ada} left. It rained. See {Oslo}.", (0, "in", 1))]).facts
    assert [(e.text, e.head_start, e.tail_start) for e in fact.evidence] == [
        ("Ada left.", 0, None),
        ("See Oslo.", None, 25),
    ]


def test_text_without_sentence_boundaries_gives_bounded_evidence():
    filler = "word " * MAX_SENTENCE_LENGTH
    (fact,) = build_graph([parse_markup(f"{filler}{{a}} {{b}} {filler}", (0, "r", 1))]).facts
    assert 0 < max(len(evidence.text) for evidence in fact.evidence) <= MAX_SENTENCE_LENGTH


def test_a_triple_without_offsets_is_a_fact_without_evidence():
    document = parse_markup(
        "{a} {b}", (0, "r", 1), unplaced=[Triple(head="c", tail="d", label="s")]
    )
    graph = build_graph([document])
    assert [(fact.relation, len(fact.evidence)) for fact in graph.facts] == [("r", 1), ("s", 0)]


def test_input_without_relation_annotations_is_rejected():
    with pytest.raises(ArcloopError, match="arcloop predict"):
        build_graph([Document(text="Ada left Oslo.")])
    assert list_triples(build_graph([parse_markup("{Ada} left.")])) == []


FRAGMENTS = [
    "Ada",
    "the",
    "Mr",
    "A",
    "'s",
    "Inc",
    "of",
    "s",
    ". ",
    " ",
    "\n\n",
    "(",
    ")",
    "-",
    "🦊",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.data())
def test_any_document_gives_evidence_at_its_offsets(data):
    fragments = st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8")
    text = data.draw(st.lists(fragments, min_size=2, max_size=20).map("".join))
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    entities = [
        Entity(start=start, end=end, label="X")
        for start, end in data.draw(st.lists(spans, min_size=2, max_size=6))
    ]
    relations = [Relation(head=i - 1, tail=i, label="r") for i in range(1, len(entities))]
    graph = build_graph([Document(text=text, entities=entities, relations=relations)])
    assert sum(fact.support for fact in graph.facts) == len(relations)
    for evidence in (evidence for fact in graph.facts for evidence in fact.evidence):
        assert text[evidence.start : evidence.end] == evidence.text
        offsets = evidence.head_start, evidence.head_end, evidence.tail_start, evidence.tail_end
        assert all(evidence.start <= o <= evidence.end for o in offsets if o is not None)
