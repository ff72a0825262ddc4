import json

import pytest
from support.corpus import make_corpus, write_jsonl
from support.fake_label_studio import make_connection
from support.fake_project_client import FakeProjectClient
from typer.testing import CliRunner

from pa_cli.main import app
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.store import ProjectStore
from pa_model import ArcloopError, Relation
from pa_model.formats.label_studio import build_result
from pa_platform.workspace import Workspace

GOLD = make_corpus(3, ["owns"])
REVERSED = [
    d.model_copy(update={"relations": [Relation(head=1, tail=0, label="owns")]}) for d in GOLD
]
CLASS_RESULT = [{"type": "choices", "from_name": "topic", "value": {"choices": ["news"]}}]


def run_agreement(*arguments):
    return CliRunner().invoke(app, ["agreement", *map(str, arguments)], catch_exceptions=False)


def make_annotation(user, document, **fields):
    return {"completed_by": user, "result": build_result(document), **fields}


def make_annotations(index):
    """User 3 reverses every relation, and user 2 that of the first task."""
    return [
        make_annotation(1, GOLD[index]),
        make_annotation(2, (GOLD if index else REVERSED)[index]),
        make_annotation(3, REVERSED[index]),
    ]


def write_export(tmp_path, annotation_lists):
    tasks = [
        {"id": 11 + index, "project": 4, "data": {"text": GOLD[index].text}, "annotations": own}
        for index, own in enumerate(annotation_lists)
    ]
    path = tmp_path / "export.json"
    path.write_text(json.dumps(tasks))
    return path


def read_scores(result):
    return [
        (a["id"], a["entity_f1"], a["relation_f1"]) for a in json.loads(result.stdout)["annotators"]
    ]


def test_an_export_and_a_connected_project_give_the_same_scores(tmp_path, monkeypatch):
    export = write_export(tmp_path, map(make_annotations, range(3)))
    client = FakeProjectClient()
    for index, document in enumerate(GOLD):
        client.add_task(document)["annotations"] = make_annotations(index)
    ProjectStore(Workspace(tmp_path / "home")).get_project("news").save_connection(
        make_connection()
    )
    monkeypatch.setenv("ARCLOOP_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(Connection, "create_client", lambda connection: client)

    results = [
        run_agreement(export, "--json", "--url", "http://ls/"),
        run_agreement("news", "--json"),
    ]

    assert [*map(read_scores, results)] == [[(2, 1, 0.5), (1, 1, 2 / 6), (3, 1, 1 / 6)]] * 2
    assert [json.loads(result.stdout)["disagreements"][0]["url"] for result in results] == [
        "http://ls/projects/4/data?task=11",
        "http://127.0.0.1:9/projects/3/data?task=1",
    ]
    with pytest.raises(ArcloopError, match=r"neither a file nor a connected project \(news"):
        run_agreement("missing.json")


def test_overridden_and_empty_annotations_count_but_skips_and_classes_do_not(tmp_path):
    annotations = [
        make_annotation(1, GOLD[0], ground_truth=True),
        make_annotation(2, GOLD[0], last_action="rejected"),
        {"completed_by": 3, "result": []},
        {"completed_by": 4, "result": [], "was_cancelled": True},
        {"completed_by": 5, "result": CLASS_RESULT},
    ]
    result = run_agreement(write_export(tmp_path, [annotations]), "--json")
    assert read_scores(result) == [(1, 2 / 3, 2 / 3), (2, 2 / 3, 2 / 3), (3, 0, 0)]


def test_tables_name_annotators_and_keep_their_text_as_text(tmp_path):
    users = [
        {"id": 1, "email": "ann@x.org"},
        {"id": 2, "first_name": "\x1b[2J[b]", "last_name": "B"},
    ]
    annotation_lists = [
        [make_annotation(users[0], GOLD[i]), make_annotation(users[1], REVERSED[i])] for i in (0, 1)
    ]
    export = write_export(tmp_path, annotation_lists)
    printed = run_agreement(export, "--limit", 1).stdout
    assert ["ann@x.org", "2", "100.0", "0.0"] in [line.split() for line in printed.splitlines()]
    for expected in ("owns, reversed", "/projects/4/data?task=11", r"\x1b[2J[b] B", "1 more"):
        assert expected in printed
    assert read_scores(run_agreement(export, "--json", "--symmetric", "owns"))[0] == (1, 1, 1)


def test_data_without_overlapping_annotators_is_rejected(tmp_path):
    export = write_export(tmp_path, [[make_annotation(i, GOLD[i])] for i in range(2)])
    with pytest.raises(ArcloopError, match="no task that two annotators"):
        run_agreement(export)
    with pytest.raises(ArcloopError, match="line 1: this is not a Label Studio task"):
        run_agreement(write_jsonl(tmp_path / "gold.jsonl", GOLD))
