import json

import pytest

from pa_model import ArcloopError
from pa_model.document import UNTYPED_ENTITY, Triple


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "a\u2028b"}\n{"text": "c"}',
        '\ufeff{"text": "a\u2028b"}\r\n\r\n{"text": "c"}\r\n',
        json.dumps([{"text": "a\u2028b"}, {"text": "c"}], indent=2),
        json.dumps({"model": "m", "documents": [{"text": "a\u2028b"}, {"text": "c"}]}),
        json.dumps(["a\u2028b", "c"]),
    ],
)
def test_json_reads_the_same_however_it_is_laid_out(read_content, content):
    documents = read_content(content, "data")
    assert [(d.text, d.annotated) for d in documents] == [("a\u2028b", False), ("c", False)]


def test_own_fields_are_kept_and_unknown_annotations_are_warned_about(read_content, notes):
    (document,) = read_content(
        {"id": "k", "text": "Ada", "desk": "news", "replies": [{"s": "Ada"}]}
    )
    assert (document.id, document.meta) == ("k", {"desk": "news", "replies": [{"s": "Ada"}]})
    assert "unknown format" in notes.summary()


def test_spert_tokens_are_joined_with_one_space(read_content, list_entities, list_relations):
    sentence = {
        "tokens": ["Ada", "Moe", "left", "Oslo", "."],
        "entities": [{"type": "P", "start": 0, "end": 2}, {"type": "L", "start": 3, "end": 4}],
        "relations": [{"type": "from", "head": 0, "tail": 1}],
    }
    (document,) = read_content([sentence])
    assert document.text == "Ada Moe left Oslo ."
    assert list_entities(document) == [("Ada Moe", "P"), ("Oslo", "L")]
    assert list_relations(document) == [("Ada Moe", "from", "Oslo")]
    with pytest.raises(ArcloopError, match="3-4 is outside its 2 tokens"):
        read_content([{**sentence, "tokens": ["Ada", "Moe"]}])


def test_doccano_is_detected_after_records_with_no_annotations(read_content, list_relations):
    example = {
        "text": "Ada left Oslo",
        "entities": [
            {"id": 9, "label": "P", "start_offset": 0, "end_offset": 3},
            {"id": 0, "label": "L", "start_offset": 9, "end_offset": 13},
        ],
        "relations": [{"id": 1, "from_id": 9, "to_id": 0, "type": "from"}],
    }
    empty, annotated = read_content([{"text": "Rain.", "entities": [], "relations": []}, example])
    assert empty.annotated
    assert list_relations(annotated) == [("Ada", "from", "Oslo")]


@pytest.mark.parametrize("key", ["label", "labels", "entities"])
@pytest.mark.parametrize("start", [3, 5], ids=["imported", "drawn"])
def test_doccano_offsets_after_emoji(read_content, list_entities, key, start):
    (document,) = read_content({"text": "🦊🦊 Ada left town", key: [[start, start + 3, "P"]]})
    assert list_entities(document) == [("Ada", "P")]


def test_prodigy_keeps_accepted_tasks_and_relations_to_bare_tokens(
    read_content, list_entities, list_relations, notes
):
    ada = {"start": 0, "end": 3, "label": "P"}
    left = {"start": 4, "end": 8, "label": None}
    relation = {"head": 1, "child": 0, "head_span": left, "child_span": ada, "label": "who"}
    task = {"text": "Ada left", "spans": [ada], "relations": [relation], "answer": "accept"}
    (document,) = read_content([task, {**task, "answer": "reject"}, {**task, "answer": "ignore"}])
    assert list_entities(document) == [("Ada", "P"), ("left", UNTYPED_ENTITY)]
    assert list_relations(document) == [("left", "who", "Ada")]
    assert "task that was not accepted: 2" in notes.summary()


@pytest.mark.parametrize(
    ("text", "head", "tail", "starts"),
    [
        ("Nigeria borders Niger , as Chad does", "Niger", "Nigeria", (16, 0)),
        ("Rio is big , and Ada lives in Rio", "Ada", "Rio", (17, 30)),
        ("New York lies far from York", "New York", "York", (0, 23)),
        ("The Bank of Peru closed", "Bank of Peru", "Peru", (4, 12)),
        ("Quebec lies in Quebec", "Quebec", "Quebec", (0, 15)),
        ("Zoë  Moe saw Cancún", "Zoe Moe", "Cancun", (0, 13)),
        ("李明住在北京市", "李明", "北京", (0, 4)),
    ],
)
def test_strings_are_aligned_with_whole_words_that_are_closest(
    read_content, text, head, tail, starts
):
    (document,) = read_content([{"text": text, "triple_list": [[head, "r", tail]]}])
    (relation,) = document.relations
    assert tuple(document.entities[end].start for end in (relation.head, relation.tail)) == starts


def test_a_triple_that_is_not_in_its_text_is_kept_for_scoring(read_content, notes):
    (document,) = read_content([{"text": "Ada left", "triple_list": [["Ada", "in", "Oslo"]] * 2}])
    assert (document.relations, len(notes)) == ([], 2)
    assert document.unplaced == [Triple(head="Ada", tail="Oslo", label="in")]


def test_cotype_mentions_follow_their_rank_and_none_is_no_relation(read_content, list_relations):
    sentence = {
        "sentText": "Oslo aside , Ada loves Oslo .\r\n",
        "entityMentions": [
            {"start": 2, "text": "Oslo", "label": "L"},
            {"start": 1, "text": "Ada", "label": "P"},
        ],
        "relationMentions": [
            {"em1Text": "Ada", "em2Text": "Oslo", "label": "loves"},
            {"em1Text": "Oslo", "em2Text": "Ada", "label": "None"},
        ],
    }
    (document,) = read_content(sentence)
    assert [(e.start, e.label) for e in document.entities] == [(13, "P"), (23, "L")]
    assert list_relations(document) == [("Ada", "loves", "Oslo")]


def test_a_named_format_overrides_detection(read_content):
    with pytest.raises(ArcloopError, match="triple_list is missing"):
        read_content({"text": "Ada"}, format="triples")
    with pytest.raises(ArcloopError, match="no format 'xyz'"):
        read_content({"text": "Ada"}, format="xyz")


ADA = {"start": 0, "end": 3, "label": "P"}


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Ada left", "entities": [ADA]},
        {"text": "Ada left", "spans": [ADA]},
        {"text": "Ada left", "label": [[0, 3, "P"]]},
        {"tokens": ["Ada", "left"], "entities": [{"type": "P", "start": 0, "end": 1}]},
    ],
)
def test_relations_are_annotated_only_if_the_record_has_the_field(read_content, record):
    documents = read_content([record, {**record, "relations": []}])
    assert [document.has_relation_annotations for document in documents] == [False, True]


def test_an_empty_label_list_means_no_entities_only_beside_span_lists(read_content):
    empty = {"text": "Rain.", "labels": []}
    documents = read_content([empty, {"text": "Goal!", "labels": ["sport"]}, empty])
    assert [document.annotated for document in documents] == [False] * 3
    documents = read_content([empty, {"text": "New."}, {"text": "Ada", "labels": [[0, 3, "P"]]}])
    assert [document.annotated for document in documents] == [True, False, True]


def test_a_prodigy_classification_is_not_a_negative_example(read_content):
    task = {"text": "Ada left", "_input_hash": 1, "answer": "accept"}
    documents = read_content([{**task, "_view_id": view} for view in ("choice", "ner_manual")])
    assert [document.annotated for document in documents] == [False, True]


@pytest.mark.parametrize("annotations", [{"entities": [[0, 3, "P"]]}, {"spans": [ADA]}])
def test_the_text_field_may_have_another_name(read_content, list_entities, annotations):
    assert list_entities(read_content({"content": "Ada left", **annotations})[0]) == [("Ada", "P")]
    record = {"desk": "News", "story": "Ada left", **annotations}
    assert read_content(record, text_field="story")[0].text == "Ada left"


@pytest.mark.parametrize("offsets", [[(0, 7), (13, 17)], [(0, 2), (3, 4)]])
def test_entities_beside_text_and_tokens_may_count_either(read_content, list_entities, offsets):
    record = {
        "text": "Ada Moe left Oslo.",
        "tokens": ["Ada", "Moe", "left", "Oslo", "."],
        "entities": [{"type": "X", "start": start, "end": end} for start, end in offsets],
    }
    assert list_entities(read_content(record)[0]) == [("Ada Moe", "X"), ("Oslo", "X")]


def test_offsets_that_fit_both_tokens_and_characters_are_rejected(read_content, list_entities):
    entities = [{"type": "X", "start": 0, "end": 3}]
    record = {"text": "New York Times", "tokens": ["New", "York", "Times"], "entities": entities}
    with pytest.raises(ArcloopError, match="tokens or characters"):
        read_content(record)
    assert list_entities(read_content(record, format="spert")[0]) == [("New York Times", "X")]


def test_token_indices_in_span_lists_are_rejected(read_content, list_entities):
    record = {"text": "Kestrel Air flies to Ostby", "entities": [[0, 2, "ORG"], [4, 5, "LOC"]]}
    with pytest.raises(ArcloopError, match="count tokens, not characters: 0-2 would be 'Ke'"):
        read_content(record)
    assert list_entities(read_content(record, format="doccano")[0])[0] == ("Ke", "ORG")
    in_characters = {**record, "entities": [[21, 26, "LOC"]]}
    assert len(read_content([record, in_characters])) == 2


@pytest.mark.parametrize(
    ("name", "item"), [("relationships", [0, 0, "x"]), ("links", {"head": 0, "tail": 0})]
)
def test_relations_under_another_name_are_rejected(read_content, name, item):
    record = {"text": "Ada", "entities": [ADA]}
    with pytest.raises(ArcloopError, match=f"{name}.*would be lost"):
        read_content({**record, name: [item]})
    assert read_content({**record, "meta": {name: [item]}})[0].meta == {name: [item]}
