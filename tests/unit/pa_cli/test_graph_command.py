import csv

import pytest
from support.graph_documents import parse_markup
from typer.testing import CliRunner

from pa_cli.main import app
from pa_model import ArcloopError
from pa_model.formats import write


def run_graph(*arguments):
    return CliRunner().invoke(app, ["graph", *map(str, arguments)], catch_exceptions=False)


def test_facts_go_to_standard_output_with_the_options_applied(tmp_path):
    markup = "{Big Blue} owns {Talmo} and {Brill}."
    write([parse_markup(markup, (0, "owns", 1, 0.9), (0, "owns", 2, 0.4))], tmp_path / "a.jsonl")
    (tmp_path / "aliases.yaml").write_text("IBM: [Big Blue]")
    options = "--min-score", 0.5, "--aliases", tmp_path / "aliases.yaml"
    result = run_graph(tmp_path / "a.jsonl", *options)
    (row,) = csv.DictReader(result.stdout.splitlines())
    assert (row["head"], row["tail"]) == ("IBM", "Talmo")
    assert "Facts: 1. Entities: 2." in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-o", "a.docx"), r"cannot be written as \.docx"),
        (("-o", "graph"), "no suffix"),
        (("--to", "xlsx"), "standard output"),
        (("--to", "dot"), "no graph format"),
        (("-o", "aliases.csv", "--aliases", "aliases.csv"), "part of the input"),
        (("--aliases", "missing.yaml"), r"missing\.yaml"),
        (("--min-score", "nan"), "from 0 to 1"),
    ],
)
def test_an_invalid_option_is_rejected_before_reading(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "aliases.csv").write_text("name,alias\n")
    with pytest.raises(ArcloopError, match=message):
        run_graph("missing.jsonl", *options)
