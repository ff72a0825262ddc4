import csv
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pa_model import ArcloopError, Document, Entity, Relation
from pa_model.document import Triple
from pa_model.formats import Notes, read, to_frame, write
from pa_model.visualization import render_document

EDGE_CASES = [
    " ",
    "\r\n",
    "\n",
    "\r",
    "\t",
    "🦊",
    "👩‍💻",
    "e\u0301",
    "北京",
    "\ufeff",
    "\u2028",
    "\\n",
    "Ada",
]
fragments = st.sampled_from(EDGE_CASES) | st.characters(codec="utf-8")
texts = st.lists(fragments, max_size=25).map("".join)
labels = st.sampled_from(["ORG", "works for", "a:b", "%20", "UNLABELLED", "人名", "1 2"]) | st.text(
    st.characters(codec="utf-8"), min_size=1, max_size=4
).filter(lambda label: label == label.strip())


@st.composite
def generate_documents(draw):
    """Any document that needs no repair: spans nest, cross and coincide, and relations may loop."""
    text = draw(texts)
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    if not offsets:
        return Document(text=text, entities=[], relations=[])
    boundaries = st.lists(st.sampled_from(offsets), min_size=2, max_size=2).map(sorted).map(tuple)
    spans = draw(st.lists(st.tuples(boundaries, labels), max_size=6, unique=True))
    indices = st.integers(0, max(len(spans) - 1, 0))
    relation_labels = st.just([None]) | st.lists(labels, min_size=1, max_size=3, unique=True)
    relations = draw(
        st.dictionaries(st.tuples(indices, indices), relation_labels, max_size=6 if spans else 0)
    )
    return Document(
        text=text,
        entities=[Entity(start=first, end=last + 1, label=label) for (first, last), label in spans],
        relations=[
            Relation(head=head, tail=tail, label=label)
            for (head, tail), names in relations.items()
            for label in names
        ],
    )


NESTED = Document(
    text="\ufeff🦊 Zoe\u0301\r\n北京大学 \n",
    entities=[
        Entity(start=start, end=end, label=label)
        for start, end, label in [(3, 13, "all of it"), (9, 13, "ORG"), (9, 11, "LOC")]
    ],
    relations=[Relation(head=1, tail=2, label="in"), Relation(head=2, tail=0, label=None)],
)


@pytest.mark.parametrize("format", ["jsonl", "label-studio", "brat", "parquet"])
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(generate_documents(), min_size=1, max_size=3))
@example([NESTED])
def test_any_valid_document_makes_the_round_trip(format, written):
    if format == "parquet":  # A table's rows with a blank text are left out.
        written = [NESTED, *(document for document in written if document.text.strip())]
    notes = Notes()
    with tempfile.TemporaryDirectory() as directory:
        write(written, Path(directory, f"out.{format}"), format, notes)
        actual = read(Path(directory, f"out.{format}"), notes=notes)
    assert [(d.text, d.entities, d.relations) for d in actual] == [
        (d.text, d.entities, d.relations) for d in written
    ]
    assert all(document.annotated for document in actual)
    assert all(kind.startswith("kept") for kind in notes.by_kind)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(generate_documents())
def test_any_valid_document_can_be_rendered(document):
    html = render_document(document)
    pair_count = len({(r.head, r.tail) for r in document.relations})
    for layout in html.split('<div class="narrow">'):
        assert layout.count('class="arrowhead"') == pair_count


PREDICTED = Document(
    id="k",
    text="=cmd() left @home",
    entities=[
        Entity(start=0, end=6, label="+X", text="=cmd()", score=0.5),
        Entity(start=12, end=17, label="Y", text="@home", score=0.25),
    ],
    relations=[Relation(head=0, tail=1, label="-left", score=0.75)],
    unplaced=[Triple(head="Ada", tail="Oslo", label="in")],
    uncertainty=0.25,
    meta={"desk": "news", "text": "mine"},
)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_json_lines_and_parquet_keep_every_field(tmp_path, name):
    disputed = {
        "disputed_entities": [Entity(start=7, end=11, label="Z")],
        "disputed_relations": [Relation(head=1, tail=0, label="has")],
    }
    unannotated = Document(id="2", text="Plain.", meta={"source": {"pages": [1, 2]}})
    written = [PREDICTED.model_copy(update=disputed), unannotated]
    write(written, tmp_path / name)
    assert [d.model_dump() for d in read(tmp_path / name)] == [d.model_dump() for d in written]


@pytest.mark.parametrize("format", ["jsonl", "label-studio", "brat", "parquet"])
def test_absent_relations_stay_absent(tmp_path, format):
    entities = [Entity(start=0, end=3, label="P")]
    written = [
        Document(text="Ada", entities=entities, **fields) for fields in ({}, {"relations": []})
    ]
    write([*written, NESTED], tmp_path / f"a.{format}", format)
    actual = read(tmp_path / f"a.{format}", notes=Notes())
    assert [(d.has_relation_annotations, d.meta) for d in actual] == [
        (False, {}),
        (True, {}),
        (True, {}),
    ]


def test_label_studio_tasks_keep_the_id_and_meta_and_name_what_they_cannot(tmp_path, notes):
    write([PREDICTED], tmp_path / "a.json", "label-studio", notes)
    (actual,) = read(tmp_path / "a.json")
    assert (actual.id, actual.meta) == ("k", PREDICTED.meta)
    assert "'Ada' in 'Oslo'" in notes.summary()


def test_predictions_score_how_certain_they_are(tmp_path, notes):
    write([PREDICTED], tmp_path / "a.json", "label-studio-predictions", notes)
    (task,) = json.loads((tmp_path / "a.json").read_bytes())
    assert "annotations" not in task
    assert task["predictions"][0]["score"] == 0.75


def test_no_csv_cell_runs_as_a_formula(tmp_path):
    write([PREDICTED], tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        placed, unplaced = csv.DictReader(file)
    cells = [placed[name] for name in ("head", "relation", "tail", "head_label", "context")]
    assert cells == ["'=cmd()", "'-left", "'@home", "'+X", "'=cmd() left @home"]
    assert (placed["tail_start"], unplaced["tail"], unplaced["tail_start"]) == ("12", "Oslo", "")


def test_the_frame_has_the_same_rows_with_the_text_untouched():
    frame = to_frame([PREDICTED])
    assert frame["head"].tolist() == ["=cmd()", "Ada"]
    assert (frame.loc[0, "score"], frame.loc[0, "tail_end"]) == (0.75, 17)
    assert list(to_frame([]).columns) == list(frame.columns)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    output = tmp_path / "a.jsonl"
    output.write_text("old")
    with pytest.raises(AttributeError):
        write([PREDICTED, None], output)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, "old")]


@pytest.mark.parametrize("name", ["a.docx", "a.PDF", "a.xlsx", "a.jsonl.gz", "a.conll"])
def test_the_suffix_of_an_unsupported_format_is_rejected(tmp_path, name):
    with pytest.raises(ArcloopError, match=r"cannot be written as \."):
        write([PREDICTED], tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["a", "a.json", "a.txt", "a.v2"])
def test_a_suffix_that_names_no_format_gives_json_lines(tmp_path, name):
    write([PREDICTED], tmp_path / name)
    assert (tmp_path / name).read_text() == PREDICTED.to_json() + "\n"


def test_brat_is_not_written_over_other_files(tmp_path):
    (tmp_path / "1.txt").write_text("mine")
    with pytest.raises(ArcloopError, match="not empty"):
        write([NESTED], tmp_path, "brat")


@pytest.mark.parametrize("format", ["csv", "html"])
def test_control_characters_are_escaped_only_for_a_terminal(capsys, monkeypatch, format):
    document = PREDICTED.model_copy(update={"id": "k\x1b[2J"})
    for is_terminal in (False, True):
        monkeypatch.setattr("sys.stdout.isatty", lambda value=is_terminal: value)
        write([document], format=format)
        assert ("\x1b" in capsys.readouterr().out) != is_terminal
