import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr
from support.fake_label_studio import PROJECT_UID, make_connection
from support.fake_project_client import CREATED_AT, LABEL_CONFIG

from pa_labelstudio.backend.routes import mount_backend
from pa_labelstudio.labeling_config import Label, LabelKind
from pa_labelstudio.projects.connection import LabelRename
from pa_labelstudio.projects.store import ProjectStore, Signal
from pa_platform.registry.version import PromotionReason
from pa_serve.routes import create_api

API_KEY = "key-of-the-server"
TASK_DATA = {"text": "Norvex owns Talmar."}


@pytest.fixture
def project(settings):
    project = ProjectStore(settings.workspace).get_project("news")
    project.save_connection(make_connection(title="<b>News</b>", secret="secret-of-news"))
    return project


@pytest.fixture
def champion(registry, register_version, owns_model_directory):
    version = register_version("news", owns_model_directory)
    registry.promote_version(version, PromotionReason.MANUAL)


@pytest.fixture
def create_client(settings, owns_model_directory, project):
    def create_client(api_key=None):
        update = {"api_key": SecretStr(api_key) if api_key else None}
        app = create_api(
            settings.model_copy(update=update), str(owns_model_directory), [mount_backend]
        )
        return TestClient(app, base_url="http://localhost")

    return create_client


def post_predict(client, uid, *task_data, password=None, config=LABEL_CONFIG, context=None):
    tasks = [{"id": index, "data": data} for index, data in enumerate(task_data)]
    body = {"tasks": tasks, "project": uid, "label_config": config, "params": {"context": context}}
    return client.post("/label-studio/predict", json=body, auth=password and ("arcloop", password))


def test_every_task_gets_an_entry_in_order_and_an_unreadable_one_no_prediction(create_client):
    client = create_client()
    response = post_predict(client, "1.1", {"text": None}, TASK_DATA, {}, {"text": "x" * 1_000_001})
    first, prediction, *others = response.json()["results"]
    assert [first, *others] == [[], [], []] and len(prediction["result"]) == 3
    setup = client.post("/label-studio/setup", json={"project": "1.1", "schema": LABEL_CONFIG})
    assert prediction["model_version"] == setup.json()["model_version"]


def test_a_connected_project_never_gets_the_default_model(create_client, project):
    client = create_client()
    response = post_predict(client, PROJECT_UID, TASK_DATA, password="secret-of-news")
    (prediction,) = response.json()["results"]
    assert (prediction["model_version"], prediction["result"]) == ("news/0", [])
    assert post_predict(client, PROJECT_UID, TASK_DATA).status_code == 401
    (project.directory / "connection.json").write_text("{")
    response = post_predict(create_client(), PROJECT_UID, TASK_DATA, password="secret-of-news")
    assert response.status_code == 401


def test_an_unsupported_config_is_refused_with_the_reason(create_client):
    body = {"project": "1.1", "schema": "<View/>"}
    response = create_client().post("/label-studio/setup", json=body)
    assert response.status_code == 422 and "no <Labels>" in response.text


def test_a_projects_secret_opens_only_its_own_backend_routes(settings, create_client):
    other = make_connection(name="other", uid="4.1", secret="secret-of-other")
    ProjectStore(settings.workspace).get_project("other").save_connection(other)
    client, auth = create_client(API_KEY), ("arcloop", "secret-of-news")

    for uid, password, status_code in [
        (PROJECT_UID, "secret-of-news", 200),
        (PROJECT_UID, API_KEY, 200),
        (PROJECT_UID, "secret-of-other", 401),
        ("1.1", API_KEY, 200),
        ("1.1", "secret-of-news", 401),
        ("1.1", None, 401),
    ]:
        assert post_predict(client, uid, TASK_DATA, password=password).status_code == status_code
    assert client.get("/label-studio/health", auth=auth).status_code == 200
    for path in ("/label-studio/health", "/label-studio/versions"):
        assert client.get(path).status_code == 401
    for path in ("/label-studio", "/v1/model", "/metrics"):
        assert client.get(path, auth=auth).status_code == 401


def test_the_secret_tells_a_project_from_its_clone(settings, create_client, project):
    clone = ProjectStore(settings.workspace).get_project("clone")
    clone.save_connection(make_connection(name="clone", url="http://x", secret="secret-of-clone"))
    client = create_client()

    def send_event(action, password):
        body = {"action": action, "project": {"id": 3, "created_at": CREATED_AT.isoformat()}}
        return client.post("/label-studio/webhook", json=body, auth=("arcloop", password))

    assert send_event("START_TRAINING", "guess").status_code == 401
    assert send_event("START_TRAINING", "secret-of-clone").status_code == 200
    assert send_event("ANNOTATION_CREATED", "secret-of-news").status_code == 200
    sent = {(p.name, s) for p in (project, clone) for s in Signal if p.get_signal_time(s)}
    assert sent == {("clone", Signal.TRAINING_REQUESTED), ("news", Signal.CHANGED)}


def test_an_older_version_suggests_renamed_labels(create_client, project, champion, monkeypatch):
    renames = [
        LabelRename(old=Label(LabelKind.ENTITY, "ORG"), new_name="FIRM", last_version=1),
        LabelRename(old=Label(LabelKind.RELATION, "owns"), new_name="has", last_version=1),
    ]
    project.save_connection(
        project.load_connection().model_copy(update={"renames": tuple(renames)})
    )
    client, config = create_client(), LABEL_CONFIG.replace("ORG", "FIRM").replace("owns", "has")

    def predict(context=None):
        options = {"password": "secret-of-news", "config": config, "context": context}
        return post_predict(client, PROJECT_UID, TASK_DATA, **options).json()["results"][0][
            "result"
        ]

    *spans, relation = predict()
    assert [span["value"]["labels"] for span in spans] == [["FIRM"], ["FIRM"]]
    assert relation["labels"] == ["has"]
    drafts = [{"result": spans}]
    monkeypatch.setattr("pa_labelstudio.client.ProjectClient.list_drafts", lambda *_: drafts)
    assert predict({"result": spans}) == [relation]
