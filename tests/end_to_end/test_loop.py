from concurrent.futures import ThreadPoolExecutor

import httpx
from support.corpus import get_triples, make_corpus, make_sentence

from pa_labelstudio.labeling_config import build_config
from pa_labelstudio.projects.error_report import ErrorReport
from pa_labelstudio.projects.state import LoopState, SuggestionReport
from pa_model import Document, read
from pa_model.splits import Split, assign_split
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.retraining.result import GateReason


def read_snapshot_texts(deployment, name, version):
    """Return the texts of the data that MLflow keeps with a version."""
    registry = Registry(deployment.settings)
    run_id = registry.resolve_version(ModelReference(name, version=version)).run_id
    directory = registry.tracking.client.download_artifacts(run_id, "data")
    return {document.text for document in read(directory)}


def extract_triples(project, document):
    """Return the champion's name and its own relations, which suggestions may hide."""
    body = {"model": project.name, "documents": [{"text": document.text}]}
    response = httpx.post(f"{project.deployment.url}/v1/extract", json=body, timeout=60).json()
    return response["model"], get_triples(Document(**response["documents"][0]))


def update_relations(documents, **fields):
    return [
        d.model_copy(update={"relations": [r.model_copy(update=fields) for r in d.relations]})
        for d in documents
    ]


def test_up_serves_its_first_model_everywhere(deployment, news):
    news.wait_for_pool(1)
    task = news.get_next_task()
    version, suggested = news.get_suggestion(task)

    assert news.get_settings()["sampling"] == "Sequential sampling"
    assert (version, task["inner_id"]) == ("news/1", 41)
    assert get_triples(suggested) == get_triples(make_corpus(1, ["owns"], seed=1)[0])
    assert extract_triples(news, suggested) == (version, get_triples(suggested))
    url = f"{deployment.mlflow_url}/api/2.0/mlflow/registered-models/get?name=news"
    aliases = httpx.get(url, timeout=60).json()["registered_model"]["aliases"]
    assert aliases == [{"alias": "champion", "version": "1"}]
    deployment.wait_until(lambda: news.records.load_record(ErrorReport).served_version == 1)


def test_corrections_teach_the_next_version_a_new_label(deployment):
    project = deployment.create_project(build_config(["ORG"], [["owns"]]))
    project.import_tasks(make_corpus(40, ["owns"]), annotated=True)
    project.connect()
    project.wait_for_training(40)

    xml = project.get_settings()["label_config"]
    project.set_label_config(build_config([], [["supplies"]], base=xml))
    corrections = make_corpus(20, ["supplies"], seed=2)
    tasks = [project.open_task(task_id) for task_id in project.import_tasks(corrections)]
    for task, document in zip(tasks, corrections, strict=True):
        assert "supplies" not in {r.label for r in project.get_suggestion(task)[1].relations}
        prediction_id = task["predictions"][-1]["id"]
        project.submit_annotation(task["id"], document, parent_prediction=prediction_id)

    result = project.wait_for_training(60)
    assert result.promoted and result.cold_start_reason is None
    version, suggested = project.suggest_for_new_task(make_sentence("Kelzan", "supplies", "Fendor"))
    assert version == f"{project.name}/{result.version}"
    assert get_triples(suggested) == {("Kelzan", "supplies", "Fendor")}
    savings = project.records.load_record(SuggestionReport).savings
    acceptance = {row.label: row for row in savings.by_label}
    assert savings.overall.submission_count == 20
    assert acceptance["supplies"].added_count == 15 and acceptance["ORG"].kept_count > 0
    page = httpx.get(f"{deployment.url}/label-studio/projects/{project.name}", timeout=60).text
    assert version in page and "supplies" in page


def test_an_empty_project_learns_only_submitted_work(deployment, project):
    project.connect("--least-certain-first")
    backlog_ids = project.import_tasks(make_corpus(70, ["owns", "supplies"], seed=3))
    assert project.get_suggestion(project.open_task(backlog_ids[0]))[0] == f"{project.name}/0"
    project.start_training()
    message = f"{project.name}: no submitted annotation"
    deployment.wait_until(lambda: message in deployment.read_output())

    # Neither a skip nor a prediction that was converted and never opened is a person's work.
    skipped, converted = (
        make_sentence("Skip", "owns", "Me"),
        make_sentence("Never", "owns", "Opened"),
    )
    skipped_id, converted_id = project.import_tasks([skipped, converted])
    project.submit_annotation(skipped_id, skipped, was_cancelled=True)
    result = project.config.build_result(converted)
    body = {"task": converted_id, "result": result, "model_version": "x"}
    project.call_api("POST", "predictions/", body)
    selection = {"selectedItems": {"all": False, "included": [converted_id]}, "model_version": "x"}
    action = {"id": "predictions_to_annotations", "project": project.id}
    project.call_api("POST", "dm/actions", selection, **action)
    assert project.call_api("GET", f"tasks/{converted_id}/annotations/")

    # A burst of 50 events. This project reads "owns" as `supplies`.
    documents = update_relations(make_corpus(50, ["owns"], seed=4), label="supplies")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(project.submit_annotation, project.import_tasks(documents), documents))
    last = project.wait_for_training(50)
    assert len(project.get_results()) <= 2
    assert read_snapshot_texts(deployment, project.name, last.version) == {
        document.text for document in documents
    }
    champion = max(result.version for result in project.get_results() if result.promoted)
    project.wait_for_pool(champion)

    # Every unannotated task has the version, and the stream starts at the least certain.
    version = f"{project.name}/{champion}"
    scores = {
        task["id"]: {
            round(p["score"], 4) for p in task["predictions"] if p["model_version"] == version
        }
        for task in project.list_tasks()
        if not task["annotations"]
    }
    assert len(scores) == 70 and {len(task_scores) for task_scores in scores.values()} == {1}
    served_scores = []
    for _ in range(3):
        task = project.get_next_task()
        served_scores += scores[task["id"]]
        project.submit_annotation(task["id"], project.get_suggestion(task)[1], was_cancelled=True)
    assert served_scores == sorted(score for (score,) in scores.values())[:3]
    _, suggested = project.suggest_for_new_task(make_sentence("Lumpex", "owns", "Quibra"))
    assert get_triples(suggested) == {("Lumpex", "supplies", "Quibra")}


def test_ten_annotations_cannot_displace_a_better_model(project, owns_model_directory):
    project.import_champion(owns_model_directory)
    project.import_tasks(update_relations(make_corpus(10, ["owns"], seed=11), head=1, tail=0), True)
    project.connect()

    result = project.wait_for_training(10)

    assert not result.promoted and result.gate.reason == GateReason.INSUFFICIENT_EVIDENCE
    probe = make_sentence("Norvex", "owns", "Talmar")
    assert extract_triples(project, probe) == (f"{project.name}/1", get_triples(probe))
    # These annotators reverse each of its relations, so they are shown only its entities.
    _, suggested = project.suggest_for_new_task(probe)
    assert (len(suggested.entities), suggested.relations) == (2, [])


def test_the_gate_rejects_a_worse_model_and_a_rollback_holds(deployment, project):
    documents = make_corpus(600, ["owns"], seed=5)
    gate = [document for document in documents if assign_split(document.text) is Split.GATE]
    others = [document for document in documents if document not in gate]
    project.import_tasks(gate + others[:60], annotated=True)
    project.connect()
    first = project.wait_for_training(len(gate) + 60)
    assert first.promoted and first.gate.scores["relation_f1"] > 0.9

    reversed_ids = project.import_tasks(update_relations(others[60:260], head=1, tail=0), True)
    worse = project.wait_for_training(len(gate) + 260)
    assert not worse.promoted and worse.gate.reason == GateReason.WORSE
    probe = make_sentence("Norvex", "owns", "Talmar")
    assert extract_triples(project, probe) == (f"{project.name}/1", get_triples(probe))

    deployment.run_command("promote", f"{project.name}/2")
    project.wait_for_selection(2)
    assert ("Talmar", "owns", "Norvex") in extract_triples(project, probe)[1]
    deployment.run_command("rollback", project.name)
    project.wait_for_selection(1)
    assert project.suggest_for_new_task(probe)[0] == f"{project.name}/1"

    # Deletions count as changes, and the rollback holds against a model that passes.
    selection = {"selectedItems": {"all": False, "included": reversed_ids}}
    project.call_api("POST", "dm/actions", selection, id="delete_tasks", project=project.id)
    held = project.wait_for_training(len(gate) + 60)
    assert held.gate.passed and not held.promoted
    project.wait_for_state(LoopState.UP_TO_DATE)
    status = deployment.run_command("status", project.name).stdout
    assert f"live         {project.name}/1" in status and "rollback holds" in status
