import json

import httpx
import pytest
from support.corpus import make_corpus

from pa_labelstudio.projects.error_report import ErrorReport
from pa_model import Relation

pytestmark = pytest.mark.slow


def test_earlier_annotations_are_checked_and_annotators_are_compared(deployment, project):
    gold = make_corpus(120, ["owns"], seed=3)
    reverse, dropped = (
        document.model_copy(update={"relations": relations})
        for document, relations in (
            (gold[0], [Relation(head=1, tail=0, label="owns")]),
            (gold[1], []),
        )
    )
    task_ids = project.import_tasks([reverse, dropped, *gold[2:]], annotated=True)
    project.connect()

    def list_errors():
        errors = project.records.load_record(ErrorReport).errors
        return {(error.task_id, error.type) for error in errors if error.kind == "relation"}

    deployment.wait_until(
        lambda: project.records.load_record(ErrorReport).checked_count == 120, 900
    )
    deployment.wait_until(
        lambda: list_errors() >= {(task_ids[0], "direction"), (task_ids[1], "missing")}, 900
    )
    page = httpx.get(f"{deployment.url}/label-studio/projects/{project.name}", timeout=60).text
    assert "Reversed relation" in page and f"data?task={task_ids[0]}" in page

    (annotation,) = project.open_task(task_ids[0])["annotations"]
    correction = {"result": project.config.build_result(gold[0])}
    project.call_api("PATCH", f"annotations/{annotation['id']}/", correction)
    deployment.wait_until(lambda: (task_ids[0], "direction") not in list_errors())

    second = {"result": project.config.build_result(gold[1]), "lead_time": 3.0}
    deployment.invite_annotator().post(
        f"/api/tasks/{task_ids[1]}/annotations/", json=second
    ).raise_for_status()
    report = json.loads(deployment.run_command("agreement", project.name, "--json").stdout)
    assert [(a["entity_f1"], a["relation_f1"]) for a in report["annotators"]] == [(1, 0), (1, 0)]
    assert all("@" in annotator["name"] for annotator in report["annotators"])
    assert report["disagreements"][0]["url"].endswith(f"/{project.id}/data?task={task_ids[1]}")
