import json
import logging
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pa_cli.console import configure_logging, print_error
from pa_cli.main import app
from pa_model import ArcloopError
from pa_model.formats import READ_FORMATS, WRITE_FORMATS

RECORD = {
    "text": "Zoë left Oslo",
    "entities": [{"start": 0, "end": 4, "label": "PER"}, {"start": 9, "end": 13, "label": "LOC"}],
    "relations": [{"head": 0, "tail": 1, "label": "left"}],
}


def run_command(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def data_path(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text(json.dumps(RECORD))
    return path


def test_convert_pipes_results_to_standard_output_and_notes_to_standard_error():
    result = run_command("convert", "-", input=json.dumps(RECORD))
    assert json.loads(result.stdout_bytes)["entities"][0]["end"] == 3
    assert "standard input, line 1 ('Zoë ')" in result.stderr


def test_the_suffix_picks_the_format(data_path):
    run_command("convert", data_path, "-o", data_path.with_suffix(".html"))
    assert data_path.with_suffix(".html").read_bytes().startswith(b"<!doctype html>")


def test_the_input_is_never_overwritten(data_path):
    for source in (data_path, data_path.parent):
        with pytest.raises(ArcloopError, match="part of the input"):
            run_command("convert", source, "--to", "csv", "-o", data_path)
    assert json.loads(data_path.read_text()) == RECORD


def test_check_reports_counts_reach_and_repairs(data_path):
    report = run_command("check", data_path, data_path).stdout
    assert "Relations the model can reach: 2 of 2 (100.0%)" in report
    assert "Duplicate texts: 1" in report
    assert "repaired: spaces trimmed from a span: 2" in report
    assert json.loads(run_command("check", data_path, "--json").stdout)["entity_labels"] == {
        "PER": 1,
        "LOC": 1,
    }


def test_the_help_names_every_format():
    help_text = run_command("convert", "--help", env={"COLUMNS": "400"}).stdout
    assert [name for name in (*READ_FORMATS, *WRITE_FORMATS) if name not in help_text] == []


@pytest.mark.parametrize("command", ["convert", "check"])
def test_reading_imports_nothing_heavy(data_path, command):
    program = (
        "import sys; from pa_cli.main import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'torch', 'pandas', 'ray', 'mlflow'} & sys.modules.keys()"
    )
    subprocess.run(
        [sys.executable, "-c", program, command, data_path], check=True, capture_output=True
    )


def test_an_unwritable_output_is_rejected_before_the_input_is_read(data_path):
    with pytest.raises(ArcloopError, match="cannot be written"):
        run_command("convert", "missing.jsonl", "-o", data_path / "out.jsonl")


CONTROL_TEXT = "a\x1b[2J\x9b\u202e\r\nForged: 1"


@pytest.mark.parametrize("command", ["check", "convert"])
def test_labels_and_ids_cannot_control_the_terminal(tmp_path, command):
    entity = {"start": 0, "end": 4, "label": CONTROL_TEXT, CONTROL_TEXT: 1}
    path = tmp_path / "data.json"
    path.write_text(
        json.dumps([{"id": CONTROL_TEXT, "text": "Ada left", "entities": [entity]}] * 2)
    )
    result = run_command(command, path)
    assert "Forged" in result.output
    assert all(line.isprintable() for line in result.output.split("\n"))
    assert "\nForged" not in result.output


def test_log_records_and_errors_cannot_control_the_terminal(capsys):
    configure_logging()
    logging.getLogger("pa_model.test").info("Label %s is rare.", CONTROL_TEXT)
    print_error(ArcloopError(CONTROL_TEXT))
    assert capsys.readouterr().err.split("\n") == [
        r"Label a\x1b[2J\x9b\u202e\r\nForged: 1 is rare.",
        r"error: a\x1b[2J\x9b\u202e\r",
        "  Forged: 1",
        "",
    ]
