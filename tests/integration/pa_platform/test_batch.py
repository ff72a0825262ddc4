import json

import pandas as pd
import pytest
from support.commands import run_arcloop
from support.corpus import get_triples, make_corpus

from pa_model import Extractor, read

pytestmark = pytest.mark.slow


def test_files_stream_through_in_order_and_bad_records_are_named(owns_model_directory, tmp_path):
    texts = [document.text for document in make_corpus(1500, ["owns"], seed=1)]
    (tmp_path / "in").mkdir()
    lines = [json.dumps({"id": i, "text": text}).encode() for i, text in enumerate(texts[:1000])]
    lines[500:500] = [b'{"text": ', b"\xff", b"", b'{"id": 1}']
    (tmp_path / "in" / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    frame = pd.DataFrame({"id": range(1000, 1501), "text": [*texts[1000:], None], "source": "wire"})
    frame.to_parquet(tmp_path / "in" / "b.parquet")
    output = tmp_path / "out.parquet"

    result = run_arcloop(
        "predict",
        owns_model_directory,
        tmp_path / "in",
        "-o",
        output,
        "--workers",
        2,
        home=tmp_path / "home",
    )

    for location in ("a.jsonl, line 501", "line 502", "line 504", "b.parquet, row 501"):
        assert location in result.stderr
    assert "Predicted 1,500 records, and skipped 3 invalid ones." in result.stderr
    predicted = read(output)
    assert [document.id for document in predicted] == [str(index) for index in range(1500)]
    expected = Extractor.load(owns_model_directory).extract(texts)
    assert list(map(get_triples, predicted)) == list(map(get_triples, expected))
    assert predicted[-1].meta == {"source": "wire"}
