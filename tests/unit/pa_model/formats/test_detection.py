import io
import json
import sys
from zipfile import ZipFile

import pytest

from pa_model import ArcloopError
from pa_model.formats import read, stream_documents

CONLL = "Zoë B-PER\nleft O\n"


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ('1\t"<e1>Ada</e1> left <e2>Orsk</e2>."\nOther\nComment:\n', "SemEval-2010"),
        ('<ENAMEX TYPE="PERSON">Ada</ENAMEX> left.\n', "inline entity markup"),
        ("Ada/B-PER left/O Orsk/B-LOC ./O\n", "inline IOB tags"),
        ("T1\tPER 0 3\tAda\n", "brat annotations"),
        ("#id=1\n#text=Ada left\n1-1\tAda\tB-PER\n1-2\tleft\tO\n", "WebAnno TSV 1 or 2"),
        ("#doc 1\n0\tAda\tB-PER\t['in']\t[1]\n1\tleft\tO\t['N']\t[1]\n", "relation columns"),
        ("# text = Go\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n", "CoNLL-U"),
        ("Ada NNP\nleft VBD\n. .\n", "parts of speech"),
        ("".join(f"7\tO\t{i}\tO\tNN\tword{i}\tO\n" for i in range(6)), "unknown layout"),
        ('"Ada";"B-PER"\n' + '"left";"O"\n' * 5, "unknown layout"),
        ('<?xml version="1.0"?><sentence text="Ada"/>', "XML other than BioC"),
    ],
)
def test_unsupported_formats_are_named(read_content, tmp_path, content, format_name):
    with pytest.raises(ArcloopError, match=format_name):
        read_content(content, "a.txt")
    with pytest.raises(ArcloopError, match=format_name):
        read(tmp_path)
    assert [document.text for document in read(tmp_path, "text")] == [content]


@pytest.mark.parametrize(
    "content",
    [
        "O gato dorme. O cão não.\nO sol nasce. O dia vem.\n" * 5,
        "Vitamin B\nPlan B\nSize S\nSize M\nSize L\nHenry I\n",
        "Boeing B-52\nNorthrop B-2\nRoute I-95\n",
        "Ada O\nBo A\nCy AB\nDi O\nEd B\nFay O\n",
        "Jackie O\n",
        "apple\nbanana\ncherry\nO\nkiwi\n",
        "Disk I/O and network I/O and memory I/O are slow.\n",
        "| A |t| B is a table\n",
        "[1] Ada left.\n<b>Bo</b> came.\n",
        "1\tAda left the city.\n2\tBo came.\n",
    ],
)
def test_prose_is_not_taken_for_a_corpus(read_content, content):
    documents = read_content(content, "a.txt")
    assert [document.text for document in documents] == content.splitlines()
    assert not any(document.annotated for document in documents)


@pytest.mark.parametrize("values", ["OOOOOO", ["O", "B-neg"] * 3, "SMLSML"])
def test_a_table_of_texts_is_not_taken_for_a_corpus(read_content, values):
    rows = "".join(f"a{i}\tAda left the city.\t{value}\n" for i, value in enumerate(values))
    assert len(read_content("id\ttext\tgroup\n" + rows, "a.tsv")) == 6


UNKNOWN_ANNOTATIONS = [
    {"tags": "B-PER O"},
    {"tags": ["B-PER", "O"]},
    {"annotations": [{"begin": 0, "end": 3, "type": "PER"}]},
    {"ner": [[0, 3, "PER"]]},
    {"triples": [["Ada", "left", "Orsk"]]},
    {"spo": [{"subject": "Ada", "predicate": "left", "object": "Orsk"}]},
    {"head": {"word": "Ada"}, "tail": {"word": "Orsk"}, "relation": "left"},
]


@pytest.mark.parametrize("fields", UNKNOWN_ANNOTATIONS)
def test_unknown_annotations_need_an_explicit_text_field(read_content, tmp_path, notes, fields):
    records = [{"text": "Ada left", **fields}]
    with pytest.raises(ArcloopError, match=r"record 1: the field .* seems to hold"):
        read_content(records)
    assert len(list(stream_documents(tmp_path, notes=notes, ignore_annotations=True))) == 1
    assert read_content(records, text_field="text")[0].meta == fields
    assert "unknown format" in notes.summary()


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": ["news", "sport"], "grade": "O"},
        {"segments": [{"start": 0.5, "end": 2.0, "text": "Ada"}]},
        {"subject": "Hello", "object": "mail", "passages": ["One"], "sentences": ["Ada left"]},
        {"meta": {"ner": [[0, 3, "PER"]]}},
    ],
)
def test_other_fields_stay_meta(read_content, fields):
    (document,) = read_content([{"text": "Ada left", **fields}])
    assert document.meta == fields.get("meta", fields)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sentence_id,text,label\n1,Ada,B-PER\n1,left,O\n", "one token in each row"),
        ("sentence\tword\ttag\ns1\tAda\tB-PER\ns1\tleft\tO\ns1\t.\tO\n", "one token in each row"),
        ("text,tags\nAda left,\"['B-PER', 'O']\"\n", "IOB tags"),
        ("text,entities\nAda left,\"[(0, 3, 'PER')]\"\n", "spans"),
        ("text,entity1,entity2,relation\nAda left Orsk,Ada,Orsk,left\n", "relations"),
    ],
)
def test_tables_with_unknown_annotations_are_rejected(read_content, content, cause):
    with pytest.raises(ArcloopError, match=cause):
        read_content(content, "a.tsv")


def test_standard_input_is_detected(monkeypatch, list_entities):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CONLL.encode())))
    assert list_entities(read("-")[0]) == [("Zoë", "PER")]


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": CONLL},
        {"a.csv": "text\nZoë left\n"},
        {"a.jsonl": '{"text": "Zoë left"}'},
        {"a.txt": "Zoë left", "a.ann": "T1\tPER 0 3\tZoë\n"},
        {"a.txt": "1|t|Zoë left\n"},
    ],
)
def test_the_encoding_reaches_every_reader(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode("cp1252"))
    with pytest.raises(ArcloopError, match="--encoding"):
        read(tmp_path)
    assert [document.text for document in read(tmp_path, encoding="cp1252")] == ["Zoë left"]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode("utf-16"))
    assert [document.text for document in read(tmp_path)] == ["Zoë left"]


def test_a_directory_reads_corpora_by_content(tmp_path, notes):
    files = {
        "eng.train": CONLL,
        "README.md": "About this corpus.",
        "more.jsonl": '{"text": "Rain"}',
        "notebook.ipynb": '{"cells": []}',
        "pom.xml": '<?xml version="1.0"?><project/>',
        "~$lock.docx": "x",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert [document.text for document in read(tmp_path, notes=notes)] == ["Zoë left", "Rain"]
    assert len(notes) == 3


def test_an_archive_is_read_as_a_directory_under_its_own_name(tmp_path, notes):
    path = tmp_path / "all.zip"
    with ZipFile(path, "w") as archive:
        archive.writestr("memos/a.md", "Ada left.")
        archive.writestr("__MACOSX/memos/b.txt", "x")
        archive.writestr("inner.zip", "x")
        archive.writestr("z.jsonl", json.dumps({"text": 5, "entities": 1}))
    errors = []
    (document,) = stream_documents(tmp_path, notes=notes, on_error=errors.append)
    assert document.meta["source_file"] == f"{path}/memos/a.md"
    assert f"{path}/inner.zip" in notes.summary()
    assert [str(error).startswith(f"{path}/z.jsonl, line 1") for error in errors] == [True]
    with pytest.raises(ArcloopError, match=r"all\.zip/z\.jsonl, line 1"):
        read(path)
