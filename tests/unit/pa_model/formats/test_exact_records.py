import json

import pytest

from pa_model.formats import Notes, read, record_formats
from pa_model.formats.exact_records import parse_exact_record

ADA = {"start": 0, "end": 3, "label": "P", "text": "Ada", "score": 1}
OSLO = {"start": 9, "end": 13, "label": "L"}
LEFT = {"head": 0, "tail": 1, "label": "left", "score": 0.5}
ENTITIES_ONLY = {"id": 1, "text": "Ada left Oslo", "entities": [ADA, OSLO], "meta": {"a": [1]}}
EXACT = ENTITIES_ONLY | {"relations": [LEFT], "uncertainty": 0.1}
INEXACT_FIELDS = [
    {"entities": [ADA, OSLO | {"start": 8}]},
    {"entities": [ADA, OSLO | {"label": " L"}]},
    {"entities": [ADA, OSLO | {"start": 4, "end": 8, "text": "Oslo"}]},
    {"entities": [ADA, OSLO, OSLO]},
    {"entities": [ADA, OSLO | {"note": "x"}]},
    {"relations": [LEFT, LEFT]},
    {"relations": [LEFT, LEFT | {"label": None}]},
    {"relations": [LEFT | {"label": "left "}]},
    {"desk": "news"},
]


@pytest.mark.parametrize("record", [EXACT, ENTITIES_ONLY, *(EXACT | f for f in INEXACT_FIELDS)])
def test_the_fast_path_gives_the_readers_result(tmp_path, monkeypatch, record):
    monkeypatch.setattr(record_formats, "SAMPLE_SIZE", 1)
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(record)}\n" * 2)
    from_reader, after_sample = read(tmp_path / "a.jsonl", notes=Notes())
    assert after_sample.to_json() == from_reader.to_json()
    assert bool(parse_exact_record(record)) == (record in (EXACT, ENTITIES_ONLY))
