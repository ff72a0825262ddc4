import json

import pytest

from pa_model import ArcloopError
from pa_model.formats import Notes, stream_documents
from pa_model.formats.records import SAMPLE_SIZE

INVALID_ENTITY = b'{"text": "B", "entities": [{"start": 0, "end": 9, "label": "X"}]}'


def test_json_lines_yield_documents_before_the_end_is_read(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "A"}\n' * SAMPLE_SIZE + "not JSON")
    documents = stream_documents(path)
    assert next(documents).text == "A"
    with pytest.raises(ArcloopError, match=f"line {SAMPLE_SIZE + 1}, column 1"):
        list(documents)


@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("line", [b'{"text": "cut', b'{"text": "\xff"}', b"7", INVALID_ENTITY])
def test_an_invalid_line_is_reported_and_skipped(tmp_path, line, index):
    lines = [b'{"text": "A"}', b'{"text": "C"}']
    lines.insert(index, line)
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines))
    errors = []
    documents = stream_documents(tmp_path / "a.jsonl", on_error=errors.append)
    assert [document.text for document in documents] == ["A", "C"]
    (error,) = errors
    assert f"a.jsonl, line {index + 1}" in str(error)


@pytest.mark.parametrize("value", [{"text": "A"}, [{"text": "A"}]])
def test_indented_json_is_not_taken_for_invalid_lines(tmp_path, value):
    (tmp_path / "a.jsonl").write_text(json.dumps(value, indent=2))
    documents = stream_documents(tmp_path / "a.jsonl", on_error=pytest.fail)
    assert [document.text for document in documents] == ["A"]


def test_an_invalid_file_in_a_directory_is_reported_and_skipped(tmp_path):
    (tmp_path / "a.parquet").write_text("not Parquet")
    (tmp_path / "b.txt").write_text("B")
    errors = []
    assert [d.text for d in stream_documents(tmp_path, on_error=errors.append)] == ["B"]
    assert ["a.parquet" in str(error) for error in errors] == [True]


def test_ignored_annotations_are_not_validated(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(INVALID_ENTITY + b'\n{"text": "C", "spans": [{"end": 1}]}')
    documents = stream_documents(tmp_path / "a.jsonl", ignore_annotations=True)
    assert [document.model_dump() for document in documents] == [{"text": "B"}, {"text": "C"}]


def test_bounded_notes_still_count_everything():
    notes = Notes(max_locations=1)
    for location in "abc":
        notes.add_omission("row", location)
    assert notes.summary() == "left out: row: 3\n  a\n  and 2 more"
