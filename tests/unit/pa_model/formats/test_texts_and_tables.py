import json

import pandas as pd
import pytest

from pa_model import ArcloopError
from pa_model.formats import read


def test_a_text_file_is_one_document_a_line_or_one_whole(read_content, notes):
    content = "[1] Ada left.\r\n\r\nBo\u2028came.\r\n"
    assert [(d.id, d.text) for d in read_content(content, "a.txt")] == [
        (1, "[1] Ada left."),
        (3, "Bo\u2028came."),
    ]
    assert [d.text for d in read_content(content, "a.txt", format="text")] == [content]
    assert not notes


def test_wrapped_prose_is_warned_about(read_content, notes):
    read_content("Ada left the\ncity today.", "a.txt")
    assert "--format text" in notes.summary()


def test_a_directory_is_one_document_a_text_file(tmp_path, notes):
    (tmp_path / "inner").mkdir()
    for name in ("b.txt", "inner/a.txt", ".hidden.txt", "scan.png"):
        (tmp_path / name).write_bytes(b"One.\r\nTwo.")
    documents = read(tmp_path, notes=notes)
    assert [(d.id, d.text) for d in documents] == [
        ("b", "One.\r\nTwo."),
        ("inner/a", "One.\r\nTwo."),
    ]
    assert "scan.png" in notes.summary()


def test_an_unknown_kind_of_file_is_not_taken_for_text(read_content):
    with pytest.raises(ArcloopError, match=r"\.xyz is not a known format"):
        read_content("Ada left.\n", "train.xyz")


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"Ada, ""Bo""\r\nleft"\n8,NA\n',
        '\ufeffID;Text\r\n007;"Ada, ""Bo""\r\nleft"\r\n;\r\n8;NA\r\n',
        'sep=;\nReport;\n\nid;text\n007;"Ada, ""Bo""\r\nleft"\nid;text\n8;NA',
        'id\ttext\t\n007\t"Ada, ""Bo""\r\nleft"\t\n8\tNA\t\n',
        'id, text\n007, "Ada, ""Bo""\r\nleft"\n8, NA\n',
    ],
)
def test_csv_reads_the_same_however_it_was_saved(read_content, content):
    documents = read_content(content, "a.csv")
    assert [(d.id, d.text) for d in documents] == [("007", 'Ada, "Bo"\r\nleft'), ("8", "NA")]


def test_a_single_column_keeps_its_commas(read_content):
    assert [d.text for d in read_content('text\nAda, Bo\n"Cy, Di"', "a.csv")] == [
        "Ada, Bo",
        "Cy, Di",
    ]


def test_other_columns_are_meta_and_rows_with_no_text_are_counted(read_content, notes):
    (document,) = read_content("kind,tweet\ntext,Ada left\nphoto,\n", "a.csv", text_field="tweet")
    assert (document.text, document.meta) == ("Ada left", {"kind": "text"})
    assert "a.csv, line 3" in notes.summary()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("kind,tweet\ntext,Ada left\n", "any of 'kind', 'tweet'"),
        ("id,text\n1,Ada, Bo\n", "line 2: this row has 3 cells"),
        ('id,text\n1,"Ada\n2,Bo\n', "line 2: a quotation mark"),
        ("Ada left the city.\nBo came.\n", "not a header"),
        ("text,text\na,b\n", "two columns are named"),
        ("annotation_id,annotator,text\n1,1,Ada\n", "Export the project again as JSON"),
    ],
)
def test_ambiguous_tables_are_rejected(read_content, content, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(content, "a.csv")


def test_parquet_keeps_ids_and_plain_values(tmp_path, notes, read_content):
    frame = pd.DataFrame(
        {
            "text": ["Ada\r\nleft", None],
            "day": pd.to_datetime(["2026-01-02", None]),
            "n": [None, 1],
        },
        index=pd.Index([7, 8], name="id"),
    )
    frame.to_parquet(tmp_path / "a.parquet")
    (document,) = read(tmp_path / "a.parquet", notes=notes)
    assert (document.id, document.text) == (7, "Ada\r\nleft")
    assert document.meta == {"day": "2026-01-02 00:00:00", "n": None}
    assert "row 2" in notes.summary()
    with pytest.raises(ArcloopError, match="not a Parquet file"):
        read_content("text", "b.parquet")


def test_a_directory_without_a_supported_file_is_rejected(tmp_path, notes):
    (tmp_path / "scan.png").write_bytes(b"x")
    with pytest.raises(ArcloopError, match=r"no documents .*\.png"):
        read(tmp_path, notes=notes)


@pytest.mark.parametrize(
    "texts", [['"Ada left.', 'Bo came."', "Cy too."], ['"Go," she said.', '"Yes"'], ["A", '"B']]
)
def test_tsv_without_quoting_keeps_its_quotation_marks(read_content, texts):
    content = "id\ttext\n" + "".join(f"{index}\t{text}\n" for index, text in enumerate(texts))
    assert [document.text for document in read_content(content, "a.tsv")] == texts


@pytest.mark.parametrize("text", ["Ada\nleft", "Ada\n\tleft", 'Ada\n"Bo" left', "Ada\tleft"])
@pytest.mark.parametrize("columns", [["id", "text"], ["text", "id"]])
def test_tsv_with_quoting_keeps_its_multiline_cells(read_content, text, columns):
    content = pd.DataFrame({"id": [1, 2], "text": [text, "Cy"]})[columns].to_csv(
        sep="\t", index=False
    )
    assert [document.text for document in read_content(content, "a.tsv")] == [text, "Cy"]


@pytest.mark.parametrize(
    ("column", "span"),
    [
        ("tags", {"start": 0, "end": 3, "text": "Ada", "labels": ["P"]}),
        ("entities", {"start": 0, "end": 3, "label": "P"}),
        ("spans", {"start": 0, "end": 3, "label": "P"}),
        ("label", [0, 3, "P"]),
    ],
)
def test_a_csv_column_of_json_spans_is_read(read_content, list_entities, column, span):
    cells = {"text": ["Ada left", "Rain.", "New."], column: [json.dumps([span]), "[]", ""]}
    documents = read_content(pd.DataFrame(cells).to_csv(index=False), "a.csv")
    assert list_entities(documents[0]) == [("Ada", "P")]
    assert [document.annotated for document in documents] == [True, True, False]
    assert not any(document.has_relation_annotations or document.meta for document in documents)


def test_parquet_columns_are_read_as_in_json(tmp_path, list_entities):
    spans = [[{"start": 0, "end": 3, "label": "P"}], None]
    frame = pd.DataFrame({"text": ["Ada left", "New."], "spans": spans})
    frame.set_index(pd.RangeIndex(5, 7, name="id")).to_parquet(tmp_path / "a.parquet")
    first, second = read(tmp_path / "a.parquet")
    assert (first.id, list_entities(first)) == (5, [("Ada", "P")])
    assert (second.id, second.annotated) == (6, False)
