import pytest

from pa_model import ArcloopError, Document
from pa_model.formats import read, write

TEXT = "Ada mixed salt and\nwater. She dried it."


@pytest.fixture
def read_brat(tmp_path, read_content):
    def read_brat(*lines, text=TEXT, newline="\n"):
        (tmp_path / "a.txt").write_bytes(text.encode())
        return read_content(newline.join(lines), "a.ann")[0]

    return read_brat


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_events_become_relations_from_their_triggers(read_brat, list_relations, notes, newline):
    document = read_brat(
        "R1\tthen Arg1:E1 Arg2:E2\t",
        "T1\tStep 4 9\tmixed",
        "T2\tStuff 10 14\tsalt",
        "T3\tStuff 19 24\twater",
        "T4\tStep 30 35\tdried",
        "E1\tStep:T1 Input:T2 Input2:T3",
        "E2\tStep:T4 ",
        "A1\tNegated E2",
        "#1\tAnnotatorNotes T2\tcheck",
        newline=newline,
    )
    assert list_relations(document) == [
        ("mixed", "then", "dried"),
        ("mixed", "Input", "salt"),
        ("mixed", "Input", "water"),
    ]
    assert len(notes) == 2


def test_equivalences_join_neighbors_in_the_text(read_brat, list_relations):
    lines = ["T1\tX 36 38\tit", "T2\tX 0 3\tAda", "T3\tX 26 29\tShe", "*\tSame T1 T2 T3"]
    assert list_relations(read_brat(*lines)) == [("Ada", "Same", "She"), ("She", "Same", "it")]


@pytest.mark.parametrize("line", ["T1\tX 15 18;19 24\tand water", "T1\tX 15 24\tand\nwater"])
def test_a_span_over_a_line_break_is_one_span(read_brat, list_entities, notes, line):
    assert list_entities(read_brat(line)) == [("and\nwater", "X")]
    assert all(kind.startswith("kept") for kind in notes.by_kind)


def test_a_discontinuous_span_is_joined_and_named(read_brat, list_entities, notes):
    assert list_entities(read_brat("T1\tX 4 9;19 24\tmixed water")) == [
        ("mixed salt and\nwater", "X")
    ]
    assert "discontinuous span joined across its gap: 1" in notes.summary()


@pytest.mark.parametrize("offsets", ["19 24", "20 25", "21 26"])
def test_a_text_saved_again_on_windows_keeps_its_spans(read_brat, list_entities, offsets):
    document = read_brat(f"T1\tX {offsets}\twater", text="\ufeff" + TEXT.replace("\n", "\r\n"))
    assert list_entities(document) == [("water", "X")]
    assert "\r\n" in document.text


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["T1\tX zero 3\tAda"], "line 1: .* is not a brat annotation"),
        (["T1\tX 0 3\tAda", "T1\tX 4 9\tmixed"], "line 2: T1 is defined twice"),
    ],
)
def test_invalid_lines_are_rejected(read_brat, lines, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_brat(*lines)


def test_annotations_need_their_text(read_content):
    with pytest.raises(ArcloopError, match=r"Put b\.txt beside it"):
        read_content("T1\tX 0 3\tAda", "b.ann")


def test_a_directory_counts_texts_that_have_no_annotations(read_brat, tmp_path, notes):
    read_brat("T1\tX 0 3\tAda")
    (tmp_path / "b.txt").write_text("New.")
    assert [document.id for document in read(tmp_path, notes=notes)] == ["a"]
    assert "text with no .ann file: 1" in notes.summary()
    assert [d.annotated for d in read(tmp_path, unlabelled=True)] == [True, False]


@pytest.mark.parametrize("ids", [["../escape", "b"], ["same", "Same"], [None, "b"]])
def test_ids_that_make_bad_file_names_are_replaced_by_numbers(tmp_path, ids):
    write([Document(id=name, text="Ada") for name in ids], tmp_path / "out", "brat")
    assert sorted(path.name for path in tmp_path.rglob("*.txt")) == ["1.txt", "2.txt"]


def test_a_corpus_without_any_relation_has_no_relation_annotations(read_brat, tmp_path):
    assert not read_brat("T1\tX 0 3\tAda").has_relation_annotations
    (tmp_path / "b.txt").write_text("Ada Bo")
    (tmp_path / "b.ann").write_text("T1\tX 0 3\tAda\nT2\tX 4 6\tBo\nR1\tmet Arg1:T1 Arg2:T2")
    assert [document.has_relation_annotations for document in read(tmp_path)] == [True, True]
