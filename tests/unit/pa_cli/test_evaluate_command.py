import json

import pytest
from support.corpus import make_corpus, make_sentence, write_jsonl
from typer.testing import CliRunner

from pa_cli.main import app
from pa_model import ArcloopError, Document, Relation
from pa_model.visualization.layout import ERROR_MARK

MARKUP = "<img src=x>[/bold]"


def run_evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def gold(tmp_path):
    """Three relations that the model knows, one that it cannot, and a text with no annotation."""
    unknown = make_sentence("Dorfenkel", "owns", "Marnorpex", label=MARKUP)
    unknown = unknown.model_copy(update={"text": f"{unknown.text} <script>"})
    documents = [
        *make_corpus(4, ["owns"], seed=9),
        unknown,
        Document(text="Talvexzan owns Brador."),
    ]
    return write_jsonl(tmp_path / "gold.jsonl", documents)


def test_json_scores_only_annotated_documents(owns_model_directory, gold):
    scores = json.loads(run_evaluate(owns_model_directory, gold, "--json").stdout)
    assert scores["documents"] == 5
    assert scores["strict"]["relations"]["recall"] == 0.75
    assert scores["relations_by_label"][MARKUP]["gold"] == 1


def test_tables_and_report_keep_users_text_as_text(owns_model_directory, gold, tmp_path):
    printed = run_evaluate(owns_model_directory, gold, "--report", tmp_path / "report.html").stdout
    assert [MARKUP, "1", "0", "0.0", "0.0", "0.0", "0-89"] in [
        line.strip().rsplit(None, 6) for line in printed.splitlines()
    ]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (
        "False negative:</b> Dorfenkel (ORG) → &lt;img src=x&gt;[/bold] → Marnorpex (ORG)" in page
    )
    assert 'class="word head"' in page and ERROR_MARK in page
    assert "<img" not in page and "<script" not in page


def test_gold_with_no_annotations_is_rejected(owns_model_directory, tmp_path):
    with pytest.raises(ArcloopError, match="no annotated documents"):
        run_evaluate(
            owns_model_directory, write_jsonl(tmp_path / "texts.jsonl", [Document(text="Norvex")])
        )


def test_the_report_cannot_replace_the_gold(owns_model_directory, gold):
    with pytest.raises(ArcloopError, match="html file"):
        run_evaluate(owns_model_directory, gold, "--report", gold)


def test_an_unwritable_report_is_rejected_before_the_model_is_loaded(gold):
    with pytest.raises(ArcloopError, match="cannot be written"):
        run_evaluate("missing-model", gold, "--report", gold / "report.html")


@pytest.fixture
def files(tmp_path):
    """40 gold relations, and a tool that reverses every other one, with a lower score."""
    gold = [make_sentence(f"Norvex{index}", "owns", "Talmar") for index in range(40)]
    relations = [
        Relation(head=0, tail=1, label="owns", score=0.9),
        Relation(head=1, tail=0, label="owns", score=0.4),
    ]
    predicted = [d.model_copy(update={"relations": [relations[i % 2]]}) for i, d in enumerate(gold)]
    return write_jsonl(tmp_path / "tool.jsonl", predicted[::-1]), write_jsonl(
        tmp_path / "g.jsonl", gold
    )


def test_a_predictions_file_gets_intervals_and_thresholds(files):
    scores = json.loads(run_evaluate(*files, "--json").stdout)
    relations = scores["strict"]["relations"]
    assert 0.3 < relations["f1_low"] < relations["f1"] == 0.5 < relations["f1_high"] < 0.7
    rows = {row["min_score"]: row["relations"] for row in scores["thresholds"]}
    assert [(rows[s]["precision"], rows[s]["recall"]) for s in (0.4, 0.5)] == [(0.5, 0.5), (1, 0.5)]
    printed = run_evaluate(*files, "--symmetric", "owns").stdout
    assert "Relations by minimum score" in printed and "Strict F1 of relations: 100.0%" in printed


def test_two_systems_are_compared_on_the_same_documents(files, tmp_path):
    tool, gold = files
    scores = json.loads(run_evaluate(tool, gold, "--compare", gold, "--json").stdout)
    strict = scores["comparison"]["strict"]
    assert (strict["relations"]["difference"], strict["relations"]["is_significant"]) == (
        -0.5,
        True,
    )
    assert (strict["entities"]["difference"], strict["entities"]["is_significant"]) == (0, False)
    report = tmp_path / "report.html"
    printed = run_evaluate(tool, gold, "--compare", gold, "--report", report).stdout
    assert f"{gold} is better" in printed and f"{gold} is better" in report.read_text("utf-8")


def test_predictions_of_other_texts_or_without_entities_are_rejected(files, gold, tmp_path):
    with pytest.raises(ArcloopError, match="no prediction for 5 of the 5 gold documents"):
        run_evaluate(files[0], gold)
    with pytest.raises(ArcloopError, match="has no predictions"):
        run_evaluate(write_jsonl(tmp_path / "texts.jsonl", [Document(text="Norvex")]), gold)


def test_the_report_has_the_errors_of_every_label_and_the_warnings(tmp_path):
    gold, predicted = (
        write_jsonl(
            tmp_path / f"{prefix}.jsonl",
            [make_sentence(f"A{i}", "owns", "B", label=f"{prefix}{i}") for i in range(20)],
        )
        for prefix in ("gold", "tool")
    )
    run_evaluate(predicted, gold, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for index in range(20):
        assert f"False negative:</b> A{index} (ORG) → gold{index} →" in page
        assert f"False positive:</b> A{index} (ORG) → tool{index} →" in page
    assert "and only the gold has" in page


def test_training_overlap_is_reported_in_every_output(owns_model_directory, tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", make_corpus(3, ["owns"]))
    result = run_evaluate(owns_model_directory, gold, "--json", "--report", tmp_path / "r.html")
    outputs = (
        result.stderr,
        *json.loads(result.stdout)["warnings"],
        (tmp_path / "r.html").read_text("utf-8"),
    )
    assert ["trained or tuned on 3 of these 3" in output for output in outputs] == [True] * 3


def test_a_label_file_is_scored_as_its_teacher(files, tmp_path):
    labels = tmp_path / "labels.yaml"
    labels.write_text("entities:\n  ORG: {terms: [Talmar]}\nteacher: dictionary\n")
    result = run_evaluate(labels, files[1], "--json", "--report", tmp_path / "report.html")
    entities = json.loads(result.stdout)["strict"]["entities"]
    assert (entities["precision"], entities["recall"]) == (1, 0.5)
