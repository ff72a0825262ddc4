import pytest

from pa_model import ArcloopError
from pa_model.formats import read


def make_record(text, *entities, relations=()):
    names = ("start", "end", "label", "text")
    return {
        "text": text,
        "entities": [dict(zip(names, entity, strict=False)) for entity in entities],
        "relations": [{"head": h, "tail": t, "label": label} for h, t, label in relations],
    }


def test_spaces_are_trimmed_and_relations_follow_their_spans(
    read_content, list_entities, list_relations, notes
):
    entities = [(3, 4, "X"), (0, 4, "PER"), (0, 3, "PER"), (7, 13, " LOC")]
    relations = [(1, 3, "in"), (2, 3, "in"), (1, 3, None), (0, 3, "in")]
    (document,) = read_content(make_record("Ada saw\u00a0Oslo\n", *entities, relations=relations))
    assert list_entities(document) == [("Ada", "PER"), ("Oslo", "LOC")]
    assert list_relations(document) == [("Ada", "in", "Oslo")]
    assert {kind: len(locations) for kind, locations in notes.by_kind.items()} == {
        "left out: empty or blank span": 1,
        "left out: relation to a missing span": 1,
        "repaired: spaces trimmed from a span": 2,
        "repaired: spaces trimmed from a label": 1,
        "repaired: identical spans merged": 1,
        "repaired: repeated relations merged": 2,
    }


@pytest.mark.parametrize(
    ("text", "start", "description"),
    [
        ("🦊🦊🦊 Bo Bo", 7, "UTF-16"),
        ("ééé Bo  Bo", 7, "bytes"),
        ("a\r\n\r\n\r\nBo", 4, "CRLF as one"),
        ("a\n\nBo Bo", 5, "LF as two"),
        ("a Bo", 3, "from 1"),
    ],
)
def test_offsets_counted_another_way_are_recounted(read_content, notes, text, start, description):
    second_start = text.rindex("Bo") - text.index("Bo") + start
    (document,) = read_content(
        make_record(
            text, (start, start + 2, "A", "Bo"), (second_start, second_start + 2, "B", "Bo")
        )
    )
    assert [entity.start for entity in document.entities] == [text.index("Bo"), text.rindex("Bo")]
    assert description in notes.summary()


def test_shifted_offsets_move_to_the_nearest_stored_text(read_content, notes):
    (document,) = read_content(make_record("Oslo is far from Oslo.", (14, 18, "LOC", "Oslo")))
    assert document.entities[0].start == 17
    assert "offsets moved" in notes.summary()


def test_offsets_without_their_stored_text_are_kept_unless_they_split_a_word(
    read_content, list_entities, notes
):
    (document,) = read_content(
        make_record("Jean-Luc sailed.", (0, 8, "PER", "Jean·Luc"), (10, 13, "X", "Rio"))
    )
    assert list_entities(document) == [("Jean-Luc", "PER")]
    assert len(notes) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_record("Ada", (1, 9, "PER")), "line 1: the span 1-9 .* 3 characters"),
        (make_record("Ada", (-1, 2, "PER")), "the span -1-2"),
        (make_record("Ada", (2, 1, "PER")), "the span 2-1"),
        (make_record("Ada", (0, 3, "PER"), relations=[(0, 1, "x")]), "points to entity 1"),
        (make_record("Ada", ("x", 3, "PER")), r'entities\[0\].start is "x"'),
        ('{"text": "a"}\n\n{"text": "b', "line 3, column 10: not valid JSON"),
        ('[{"text": "a"}', "not valid JSON"),
        ('{"text": "a"}\n{"desk": "news"}', "line 2: its text seems to be in 'desk'"),
        ("[1]", "record 1: '1' is not a record"),
        ("[" * 500_000, "cannot be read"),
        (" \n", "holds no documents"),
        ('{"text": "é"}'.encode("cp1252"), "line 1: this is not UTF-8"),
    ],
)
def test_invalid_files_are_rejected_with_the_cause(read_content, content, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(content)


def test_entity_ids_that_could_be_mistaken_for_indices_are_rejected(read_content):
    content = make_record("Ada Bo", (0, 3, "A"), (4, 6, "B"), relations=[(1, 0, "x")])
    content["entities"][0]["id"], content["entities"][1]["id"] = 1, 0
    with pytest.raises(ArcloopError, match="ids or indices"):
        read_content(content)


def test_a_lone_surrogate_is_replaced_without_moving_offsets(read_content, list_entities, notes):
    (document,) = read_content(make_record("\ud83d 🦊 \\ud83d Ada", (11, 14, "PER")))
    assert document.text == "\ufffd 🦊 \\ud83d Ada"
    assert (list_entities(document), len(notes)) == ([("Ada", "PER")], 1)


def test_a_caller_with_no_notes_gets_a_warning(read_content, tmp_path):
    read_content(make_record("Ada ", (0, 4, "PER")))
    with pytest.warns(UserWarning, match="spaces trimmed from a span: 1") as caught:
        read(tmp_path / "data.json")
    assert caught[0].filename == __file__


def test_the_summary_stays_short(read_content, notes):
    read_content([make_record("Ada ", (0, 4, "PER"))] * 50)
    assert notes.summary().splitlines()[-1] == "  and 47 more"
    assert len(notes.summary(None).splitlines()) == 51
