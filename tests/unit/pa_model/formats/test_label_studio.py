import pytest

from pa_model import ArcloopError, Document, Entity, Relation
from pa_model.formats.label_studio import (
    TaskContent,
    build_result,
    get_span_id,
    parse_result,
)

TEXT = "Ilse Dorn founded Kestrel in Ostby."


def make_region(key, word, *labels, text=TEXT, shift=0, **fields):
    start = text.index(word) + shift
    value = {"start": start, "end": start + len(word), "text": word, "labels": list(labels)}
    control = {"from_name": "label", "to_name": "text", "type": "labels"}
    return {"id": key, **control, "value": value, **fields}


def make_relation(head, tail, *labels, direction="right"):
    relation = {"type": "relation", "from_id": head, "to_id": tail, "direction": direction}
    return {**relation, "labels": list(labels)} if labels else relation


def make_task(*result, data=None, **annotation):
    return {"data": data or {"text": TEXT}, "annotations": [{"result": result, **annotation}]}


ILSE, KESTREL = make_region("a", "Ilse Dorn", "PER"), make_region("b", "Kestrel", "ORG")


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        (make_relation("a", "b", "x"), [("Ilse Dorn", "x", "Kestrel")]),
        (make_relation("a", "b", "x", direction="left"), [("Kestrel", "x", "Ilse Dorn")]),
        (
            make_relation("a", "b", "x", direction="bi"),
            [("Ilse Dorn", "x", "Kestrel"), ("Kestrel", "x", "Ilse Dorn")],
        ),
        (
            make_relation("a", "b", "x", "y"),
            [("Ilse Dorn", "x", "Kestrel"), ("Ilse Dorn", "y", "Kestrel")],
        ),
        (make_relation("a", "b"), [("Ilse Dorn", None, "Kestrel")]),
    ],
)
def test_relations_keep_their_direction_and_labels(
    read_content, list_relations, notes, relation, expected
):
    assert list_relations(read_content([make_task(relation, ILSE, KESTREL)])[0]) == expected
    assert not notes


def test_a_relation_to_a_deleted_span_is_named(read_content, notes):
    (document,) = read_content([{"id": 41, **make_task(ILSE, make_relation("a", "z", "founded"))}])
    assert document.relations == []
    assert "left out: relation to a missing span: 1" in notes.summary()
    assert "data.json, record 1, task 41 (founded, 'a' to 'z')" in notes.summary()


def test_unannotated_tasks_are_counted_or_kept_as_text(read_content, notes):
    export = [
        make_task(ILSE, was_cancelled=True),
        make_task(),
        {"data": {"text": "New."}, "annotations": []},
    ]
    assert [(d.annotated, d.entities) for d in read_content(export)] == [(True, [])]
    assert "task with no annotation that counts: 2" in notes.summary()
    assert [d.annotated for d in read_content(export, unlabelled=True)] == [False, True, False]


def test_a_task_file_with_no_annotations_is_plain_text(read_content, notes):
    (document,) = read_content([{"data": {"article": TEXT, "year": 2020}}])
    assert (document.text, document.annotated, document.meta) == (TEXT, False, {"year": 2020})
    assert not notes


def test_the_spans_show_which_field_is_the_text(read_content):
    data = {"text": "A teaser that is longer than the story it is about.", "story": TEXT}
    documents = read_content(
        [make_task(data={**data, "story": "Quiet."}), make_task(KESTREL, data=data)]
    )
    assert [document.text for document in documents] == ["Quiet.", TEXT]
    assert (
        read_content([make_task(KESTREL, data={"desk": "News", "page": {"story": TEXT}})])[0].text
        == TEXT
    )


def test_an_ambiguous_text_field_must_be_named(read_content):
    tasks = [{"data": {"question": "Who?", "reply": "She."}}]
    with pytest.raises(ArcloopError, match=r"'question', 'reply'.*--text-field"):
        read_content(tasks)
    assert read_content(tasks, text_field="reply")[0].text == "She."


def test_spans_on_a_second_text_do_not_land_on_the_first(read_content, list_entities, notes):
    title = make_region("t", "Big", "TOPIC", text="Big news", to_name="title")
    (document,) = read_content(
        [make_task(title, KESTREL, data={"title": "Big news", "text": TEXT})]
    )
    assert list_entities(document) == [("Kestrel", "ORG")]
    assert "span on another text of the task: 1" in notes.summary()


def test_other_controls_are_counted_and_leave_the_span_alone(read_content, list_entities, notes):
    comment = {**KESTREL, "type": "textarea", "value": {"start": 18, "end": 25, "text": ["ok"]}}
    (document,) = read_content(
        [make_task(KESTREL, comment, {"type": "choices", "value": {"choices": ["a"]}})]
    )
    assert list_entities(document) == [("Kestrel", "ORG")]
    assert "not a span or a relation: 2" in notes.summary()


def test_a_span_with_two_labels_is_two_entities(read_content, list_entities):
    (document,) = read_content([make_task(make_region("b", "Kestrel", "ORG", "BRAND"))])
    assert list_entities(document) == [("Kestrel", "ORG"), ("Kestrel", "BRAND")]


def test_line_breaks_spelled_out_in_the_stored_text_are_no_disagreement(
    read_content, list_entities, notes
):
    text = "🦊 Ilse\r\nDorn left."
    region = make_region("a", "Ilse\r\nDorn", "PER", text=text)
    region["value"]["text"] = "Ilse\\n\\nDorn"
    assert list_entities(read_content([make_task(region, data={"text": text})])[0]) == [
        ("Ilse\r\nDorn", "PER")
    ]
    assert not notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([{"text": TEXT, "ents": [KESTREL["value"]]}], "JSON-MIN"),
        ([{"text": TEXT, "annotator": 1, "annotation_id": 2}], "JSON-MIN"),
        ([make_task(KESTREL, data={"text": "/data/upload/1/a-rather-long-name.txt"})], "URL"),
        ([{"data": {"text": "s3://corpus/1.txt"}}], "URL"),
        ([make_task(ILSE, {**KESTREL, "id": "a"}, make_relation("a", "a"))], "the id of two spans"),
        ([make_task({"type": "relation", "from_id": "a"})], "record 1: to_id is missing"),
    ],
)
def test_exports_that_cannot_be_trusted_are_rejected(read_content, content, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(content)


def test_a_result_has_scores_and_one_relation_for_each_ordered_pair():
    document = Document(
        text=TEXT,
        entities=[
            Entity(start=0, end=4, label="PER", score=0.5),
            Entity(start=18, end=25, label="O"),
        ],
        relations=[Relation(head=0, tail=1, label=label) for label in ("owns", "runs")],
    )
    first, second, relation = build_result(document, "ner", "body")
    assert (first["from_name"], first["to_name"], first["score"]) == ("ner", "body", 0.5)
    assert "score" not in second
    assert relation == make_relation(get_span_id(0), get_span_id(1), "owns", "runs")


def test_a_named_control_hides_the_others(notes, list_entities):
    result = [ILSE, make_region("c", "Ostby", "MOOD", from_name="tone")]
    assert list_entities(parse_result(TaskContent(TEXT), result, notes, "task 1", "label")) == [
        ("Ilse Dorn", "PER")
    ]


def test_a_taxonomy_labels_only_a_region_that_has_no_other_label(read_content, list_entities):
    def add_taxonomy(region):
        value = {**region["value"], "labels": None, "taxonomy": [["Sector", "Air"]]}
        return {**region, "type": "taxonomy", "from_name": "kind", "value": value}

    (document,) = read_content([make_task(add_taxonomy(ILSE), ILSE, add_taxonomy(KESTREL))])
    assert list_entities(document) == [("Ilse Dorn", "PER"), ("Kestrel", "Sector/Air")]


def test_a_url_among_texts_is_left_out(read_content, notes):
    tasks = [{"data": {"text": text}} for text in ("/data/upload/1/a.txt", TEXT)]
    assert [document.text for document in read_content(tasks)] == [TEXT]
    assert "URL instead of a text: 1" in notes.summary()


def test_an_export_without_any_relation_has_no_relation_annotations(read_content):
    tasks = [make_task(ILSE, KESTREL), make_task()]
    assert [(d.annotated, d.has_relation_annotations) for d in read_content(tasks)] == [
        (True, False)
    ] * 2
    tasks.append(make_task(ILSE, KESTREL, make_relation("a", "b", "founded")))
    assert all(document.has_relation_annotations for document in read_content(tasks))
