import json
from contextlib import closing
from copy import deepcopy

import httpx
from support.corpus import get_triples, make_corpus, make_sentence

from pa_labelstudio.labeling_config import LabelKind
from pa_labelstudio.projects.state import LoopState


def press_update(project, task):
    """Save a task's annotation as the editor does, which drops unknown relation labels."""
    (annotation,) = task["annotations"]
    result, known_labels = (
        deepcopy(annotation["result"]),
        project.config.list_labels(LabelKind.RELATION),
    )
    for item in result:
        if item["type"] == "relation":
            item["labels"] = [label for label in item["labels"] if label in known_labels]
    project.call_api("PATCH", f"annotations/{annotation['id']}/", {"result": result})


def rename_triples(document, new_label):
    return {(head, new_label, tail) for head, _, tail in get_triples(document)}


def test_a_renamed_relation_survives_retraining_an_update_and_a_rollback(deployment, project):
    documents, backlog = make_corpus(40, ["owns"]), make_corpus(6, ["owns"], seed=1)
    task_ids = project.import_tasks(documents, annotated=True)
    backlog_ids = project.import_tasks(backlog)
    project.connect()
    project.wait_for_training(40)
    project.wait_for_pool(1)
    draft = {"result": project.config.build_result(backlog[0]), "lead_time": 1}
    with closing(deployment.invite_annotator()) as annotator:
        annotator.post(f"/api/tasks/{backlog_ids[0]}/drafts", json=draft).raise_for_status()

    project.set_label_config(project.get_settings()["label_config"].replace("owns", "controls"))
    project.wait_for_state(LoopState.HELD_BY_UNKNOWN_LABELS)
    remedy = f"arcloop relabel {project.name} owns NEW"
    assert remedy in deployment.read_output()
    assert remedy in deployment.run_command("status", project.name).stdout
    assert (
        remedy
        in httpx.get(f"{deployment.url}/label-studio/projects/{project.name}", timeout=60).text
    )
    project.start_training()
    late_document = make_sentence("Lumpex", "owns", "Quibra")
    (late_id,) = project.import_tasks([late_document])
    assert get_triples(project.get_suggestion(project.open_task(late_id))[1]) == set()

    output = deployment.run_command("relabel", project.name, "owns", "controls").stdout

    assert "30 annotations, 1 drafts, 5 predictions" in output
    (backup_path,) = (deployment.home / "backups").glob(f"{project.name}-*/tasks.json")
    assert json.dumps(json.loads(backup_path.read_text())).count('"labels": ["owns"]') == 36
    (draft,) = project.call_api("GET", f"tasks/{backlog_ids[0]}/drafts")
    assert draft["result"][-1]["labels"] == ["controls"] and "example.com" in draft["user"]

    # The champion still predicts `owns`, and must be scored as if it predicted `controls`.
    result = project.wait_for_training(40, after_version=1)
    assert result.version == 2 and result.promoted
    assert min(result.gate.scores[key] for key in ("relation_f1", "champion_relation_f1")) > 0.7
    probe, expected = make_sentence("Norvex", "owns", "Talmar"), {("Norvex", "controls", "Talmar")}
    assert get_triples(project.suggest_for_new_task(probe)[1]) == expected

    press_update(project, project.open_task(task_ids[0]))
    deployment.run_command("rollback", project.name)
    project.wait_for_selection(1)
    project.wait_for_pool(1)

    version, suggested = project.suggest_for_new_task(probe)
    assert (version, get_triples(suggested)) == (f"{project.name}/1", expected)
    tasks = {task["id"]: task for task in project.list_tasks()}
    for task_id, document in zip(task_ids, documents, strict=True):
        annotated = project.parse_record(tasks[task_id], tasks[task_id]["annotations"][0])
        assert get_triples(annotated) == rename_triples(document, "controls")
    for task_id, document in zip([*backlog_ids, late_id], [*backlog, late_document], strict=True):
        predictions = sorted(tasks[task_id]["predictions"], key=lambda record: record["id"])
        *earlier, latest = (
            get_triples(project.parse_record(tasks[task_id], record)) for record in predictions
        )
        assert latest == rename_triples(document, "controls")
        # The dictionary's predictions have no relation, nor do those made during the hold.
        assert all(triples in (latest, set()) for triples in earlier)


def test_an_entity_label_is_renamed_in_the_config_too(deployment, project, owns_model_directory):
    document = make_sentence("Norvex", "owns", "Talmar")
    project.import_champion(owns_model_directory)
    (task_id,) = project.import_tasks([document], annotated=True)
    project.connect()

    deployment.run_command("relabel", project.name, "ORG", "Société & Co")

    project.set_label_config(project.get_settings()["label_config"])
    assert project.config.list_labels(LabelKind.ENTITY) == {"Société & Co"}
    task = project.open_task(task_id)
    annotated = project.parse_record(task, task["annotations"][0])
    for renamed in (annotated, project.suggest_for_new_task(document)[1]):
        assert [entity.label for entity in renamed.entities] == ["Société & Co"] * 2
        assert get_triples(renamed) == get_triples(document)
    mistyped = deployment.run_command("relabel", project.name, "own", "supplies", check=False)
    assert mistyped.returncode == 1 and "has the label 'own'" in mistyped.stderr
