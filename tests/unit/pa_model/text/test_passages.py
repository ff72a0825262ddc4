from hypothesis import given, settings
from hypothesis import strategies as st

from pa_model import Document, Entity, Relation
from pa_model.provenance import locate_offset
from pa_model.text.passages import split_passages

SENTENCE = "Dr. Quenby of Norvex Inc. bought plant {} in Eldwick."


def make_paragraph(first_number, sentence_count=2):
    return " ".join(SENTENCE.format(first_number + index) for index in range(sentence_count))


def list_texts(text, max_length, existing_texts=()):
    return [p.text for p in split_passages(Document(text=text), max_length, existing_texts)]


def test_a_short_document_is_unchanged():
    document = Document(id="a", text=" One.\n\nTwo. ")
    assert split_passages(document, len(document.text)) == [document]


def test_passages_end_at_paragraphs_and_keep_a_heading_with_its_text():
    sections = [f"Heading {number}\n\n{make_paragraph(number)}" for number in range(4)]
    assert list_texts("\n\n".join(sections), 200) == sections


def test_a_long_paragraph_splits_at_sentences_and_a_long_sentence_at_words():
    passages = list_texts(make_paragraph(0, 20), 200)
    assert all(text.startswith("Dr. Quenby") and len(text) <= 200 for text in passages)
    assert " ".join(passages) == make_paragraph(0, 20)
    assert {word for text in list_texts("low-cost " * 99, 50) for word in text.split()} == {
        "low-cost"
    }
    assert max(map(len, list_texts("北京" * 500, 100))) <= 100


def test_an_edit_changes_only_its_own_passage():
    paragraphs = [make_paragraph(10 * number) for number in range(20)]
    before = list_texts("\n\n".join(paragraphs), 500)
    paragraphs.insert(5, make_paragraph(900, 1))

    (changed,) = set(list_texts("\n\n".join(paragraphs), 500, before)) - set(before)

    assert "plant 900" in changed


def test_passages_of_entity_only_and_unlabeled_documents_stay_so():
    text = make_paragraph(0, 10)
    entity_only = split_passages(Document(text=text, entities=[]), 200)
    assert {(p.annotated, p.has_relation_annotations) for p in entity_only} == {(True, False)}
    assert not any(passage.annotated for passage in split_passages(Document(text=text), 200))


@st.composite
def annotated_documents(draw):
    parts = st.sampled_from(["Norvex", " ", " ", ". ", "\n\n", "🚚", "中", "e\u0301", "\r\n"])
    text = "".join(draw(st.lists(parts, min_size=20, max_size=120)))
    spans = st.tuples(st.integers(0, len(text) - 1), st.integers(1, 12))
    entities = [
        Entity(start=start, end=min(start + length, len(text)), label="ORG")
        for start, length in draw(st.lists(spans, min_size=2, max_size=8))
    ]
    indices = st.integers(0, len(entities) - 2)
    relations = st.lists(st.builds(Relation, head=indices, tail=indices, label=st.just("owns")))
    return Document(
        text=text,
        entities=entities[:-1],
        disputed_entities=entities[-1:],
        relations=draw(relations)[:2],
        disputed_relations=draw(relations)[:1],
    )


def list_annotations(document):
    def locate_entity(entity):
        text = document.text[entity.start : entity.end]
        return locate_offset(document, entity.start).offset, text

    spans = list(map(locate_entity, document.entities))
    return [
        *(("entity", span) for span in spans),
        *(("disputed entity", locate_entity(entity)) for entity in document.disputed_entities),
        *(("relation", spans[r.head], spans[r.tail]) for r in document.relations),
        *(("disputed relation", spans[r.head], spans[r.tail]) for r in document.disputed_relations),
    ]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(annotated_documents(), st.integers(1, 60))
def test_splitting_loses_no_annotation_and_no_word(document, max_length):
    passages = split_passages(document, max_length)

    annotations = [item for passage in passages for item in list_annotations(passage)]
    assert sorted(annotations) == sorted(list_annotations(document))
    assert "".join("".join(p.text for p in passages).split()) == "".join(document.text.split())
    for passage in passages:
        assert document.text.startswith(passage.text, locate_offset(passage, 0).offset)
