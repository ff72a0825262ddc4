import httpx
import pytest
from support.corpus import get_triples, make_corpus
from support.deployment import post_form

from pa_labelstudio.projects.state import AnnotationSummary, PredictionSyncState, SelectionState
from pa_model import Document
from pa_model.formats.notes import Notes
from pa_platform.servers import find_free_port

SETTING_NAMES = ["sampling", "show_collab_predictions", "model_version", "label_config"]


@pytest.fixture
def session(deployment):
    with httpx.Client(base_url=deployment.studio_url, timeout=60, trust_env=False) as client:
        yield client


def get_project_state(project):
    """Return the settings, the backend and webhook counts, and each task's predictions."""
    settings = project.get_settings()
    predictions = {
        task["id"]: [(p["id"], p["model_version"], p["result"]) for p in task["predictions"]]
        for task in project.list_tasks()
    }
    counts = project.count_backends_and_webhooks()
    return [settings[name] for name in SETTING_NAMES], counts, predictions


def wait_for_selection_state(project, state):
    project.deployment.wait_until(
        lambda: project.records.load_record(PredictionSyncState).selection == state
    )


def test_connecting_twice_with_a_personal_token_adds_one_backend(deployment, project, session):
    login = deployment.login
    post_form(session, "/user/login/", email=login.email, password=login.password)
    token = session.post("/api/token/").json()["token"]
    urls = [deployment.studio_url, deployment.studio_url.replace("127.0.0.1", "localhost")]

    (name,) = {deployment.run_connect(project.id, url=u, token=token).stdout.strip() for u in urls}

    records = deployment.store.get_project(name)
    assert name == f"{project.name}-{project.id}"
    assert project.get_backend()["readable_state"] == "Connected"
    (webhook,) = deployment.call_api("GET", "webhooks/", project=project.id)
    assert webhook["headers"] == {"Authorization": f"Bearer {records.load_connection().secret}"}
    assert project.get_settings()["sampling"] == "Sequential sampling"
    assert {path.stat().st_mode & 0o777 for path in records.directory.glob("*.json")} == {0o600}


def test_connect_and_disconnect_leave_settings_and_predictions_as_they_were(
    deployment, project, owns_model_directory
):
    project.import_champion(owns_model_directory)
    project.import_tasks(make_corpus(5, ["supplies"], seed=12), prediction_version="vendor")
    project.call_api("PATCH", f"projects/{project.id}/", {"sampling": "Uniform sampling"})
    state_before = get_project_state(project)

    notices = project.connect("--least-certain-first").stderr

    assert "Task Sampling from 'Uniform sampling' to 'Uncertainty sampling'" in notices
    assert "existing predictions ('vendor') stay" in notices
    wait_for_selection_state(project, SelectionState.EXISTING)
    version, suggested = project.get_suggestion(project.get_next_task())
    assert version == "vendor" and len(suggested.entities) == 2

    notices = deployment.run_command("disconnect", project.name).stderr

    assert "Task Sampling from 'Uncertainty sampling' to 'Uniform sampling'" in notices
    assert get_project_state(project) == state_before
    assert not project.records.is_connected


def test_a_better_model_replaces_existing_predictions_until_disconnect(
    deployment, project, owns_model_directory
):
    documents = make_corpus(16, ["owns"], seed=13)
    entities_only = [Document(text=d.text, entities=d.entities) for d in documents]
    task_ids = project.import_tasks(entities_only, prediction_version="vendor")
    for task_id, document in zip(task_ids[:12], documents, strict=False):
        project.submit_annotation(task_id, document)
    project.import_champion(owns_model_directory)
    state_before = get_project_state(project)

    project.connect()
    project.wait_for_pool(1)

    version, suggested = project.get_suggestion(project.get_next_task())
    assert (version, get_triples(suggested)) == (f"{project.name}/1", get_triples(documents[12]))
    assert f"Predictions from 'vendor' to '{version}'" in deployment.read_output()
    deployment.run_command("disconnect", project.name)
    assert get_project_state(project) == state_before


def test_blind_annotation_stays_blind(deployment, owns_model_directory):
    project = deployment.create_project(show_collab_predictions=False)
    project.import_champion(owns_model_directory)
    project.import_tasks(make_corpus(3, ["owns"]))
    settings_before, _, predictions_before = get_project_state(project)

    assert "annotators see no predictions" in project.connect().stderr

    wait_for_selection_state(project, SelectionState.HIDDEN)
    assert project.get_next_task()["predictions"] == []
    assert get_project_state(project) == (settings_before, [1, 1], predictions_before)


def test_each_failure_names_its_remedy_and_connects_nothing(deployment, project):
    classification_project_id = deployment.call_api(
        "POST",
        "projects/",
        {
            "title": "classification",
            "label_config": '<View><Choices name="l" toName="t"><Choice value="A"/>'
            '</Choices><HyperText name="t" value="$html"/></View>',
        },
    )["id"]
    state_before, unused_url = get_project_state(project), f"http://127.0.0.1:{find_free_port()}"
    for project_id, options, token, remedy in [
        (project.id, [], "0" * 40, "rejected the token"),
        (99999, [], None, "no such project"),
        (classification_project_id, [], None, "has no <Labels>"),
        (project.id, ["--backend-url", unused_url], None, "host.docker.internal"),
        (project.id, ["--name", "news"], None, "belongs to the project"),
    ]:
        result = deployment.run_connect(project_id, *options, token=token, check=False)
        assert result.returncode == 1 and remedy in result.stderr
    assert [records.name for records in deployment.store.list_projects()] == ["news"]
    assert get_project_state(project) == state_before


def test_texts_in_files_with_aliases_and_a_missing_file(deployment):
    project = deployment.create_project(
        '<View><Relations><Relation value="owns"/></Relations>'
        '<Labels name="marks" toName="page"><Label value="ORG" alias="O"/></Labels>'
        '<Text name="page" value="$file" valueType="url"/></View>'
    )

    def create_task(file_url):
        body = {"project": project.id, "data": {"file": file_url}}
        return deployment.call_api("POST", "tasks/", body)["id"]

    def upload_text(document):
        files = {"file": ("page.txt", document.text.encode())}
        params = {"commit_to_project": "false"}
        response = deployment.studio.post(
            f"projects/{project.id}/import", files=files, params=params
        )
        (upload_id,) = response.json()["file_upload_ids"]
        path = deployment.call_api("GET", f"import/file-upload/{upload_id}")["file"]
        return f"/data/upload/{path.partition('upload/')[2]}"

    *documents, new_document = make_corpus(9, ["owns"], seed=6)
    for document in documents:
        project.submit_annotation(create_task(upload_text(document)), document)
    missing_id = create_task(f"/data/upload/{project.id}/missing.txt")
    project.submit_annotation(missing_id, documents[0])
    unreadable_ids = [create_task(f"{deployment.mlflow_url}/health"), create_task("/data/upload/x")]
    project.connect()
    project.start_training()
    project.wait_for_training(8)

    assert f"task {missing_id}" in project.records.load_record(AnnotationSummary).notes
    (prediction,) = project.open_task(create_task(upload_text(new_document)))["predictions"]
    span = prediction["result"][0]
    assert (span["from_name"], span["to_name"], span["value"]["labels"]) == ("marks", "page", ["O"])
    suggested = project.config.parse_result(new_document.text, prediction["result"], Notes(), "")
    assert get_triples(suggested) == get_triples(new_document)
    project.wait_for_pool(1)
    assert [project.open_task(task_id)["predictions"] for task_id in unreadable_ids] == [[], []]


def test_sign_up_needs_an_invitation(session):
    response = post_form(session, "/user/signup/", email="a@b.example", password="x" * 12)
    assert response.status_code == 403


def test_a_second_up_is_refused(deployment):
    result = deployment.run_command("up", check=False)
    assert result.returncode == 1 and "already runs" in result.stderr
