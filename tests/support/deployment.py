"""A running `arcloop up`, driven through Label Studio's API as its editor drives it."""

import json
import re
from uuid import uuid4

import httpx

from pa_labelstudio.embedded.server import ensure_login
from pa_labelstudio.labeling_config import build_config, parse_config
from pa_labelstudio.projects.state import LoopStatus, PredictionSyncState, RetrainingHistory
from pa_labelstudio.projects.store import ProjectStore
from pa_model.formats.notes import Notes
from pa_platform.registry.client import Registry
from pa_platform.registry.version import PromotionReason
from pa_platform.servers import find_free_port
from pa_platform.settings import Settings
from support.commands import Service, run_arcloop
from support.corpus import TINY

LABEL_CONFIG = build_config(["ORG"], [["owns"], ["supplies"]])


class Deployment(Service):
    def __init__(self, directory, *sources, **environment):
        self.config_path = directory / "tiny.json"
        self.config_path.write_text(json.dumps(TINY))
        ports = {name: find_free_port() for name in ("--port", "--studio-port", "--mlflow-port")}
        self.url, self.studio_url, self.mlflow_url = (
            f"http://127.0.0.1:{port}" for port in ports.values()
        )
        options = [part for option in ports.items() for part in option]
        super().__init__(
            ["up", *sources, "--config", self.config_path, *options],
            directory / "home",
            "Ctrl-C stops",
            ARCLOOP_IDLE_SECONDS="15",
            **environment,
        )
        self.settings = Settings(home=self.home)
        self.store = ProjectStore(self.settings.workspace)
        self.login = ensure_login(self.settings.workspace)
        self.studio = httpx.Client(
            base_url=f"{self.studio_url}/api/",
            headers={"Authorization": f"Token {self.login.token}"},
            timeout=120,
            trust_env=False,
        )

    def call_api(self, method, path, body=None, **params):
        response = self.studio.request(method, path, json=body, params=params)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def run_command(self, *arguments, **options):
        return run_arcloop(*arguments, home=self.home, **options)

    def run_connect(self, project_id, *options, url=None, token=None, check=True):
        return self.run_command(
            *["connect", url or self.studio_url, "--project", project_id],
            *["--config", self.config_path, *options],
            check=check,
            LABEL_STUDIO_API_KEY=token or self.login.token,
        )

    def create_project(self, label_config=LABEL_CONFIG, **settings):
        """Return a new project that is not connected yet."""
        name = f"test-{uuid4().hex[:8]}"
        body = {"title": name, "label_config": label_config, **settings}
        return StudioProject(self, name, self.call_api("POST", "projects/", body)["id"])

    def get_project(self, name):
        return StudioProject(self, name, self.store.get_project(name).load_connection().project_id)

    def invite_annotator(self):
        """Return a client that is logged in as a new user."""
        session = httpx.Client(base_url=self.studio_url, timeout=60, trust_env=False)
        invitation = self.call_api("GET", "invite")["invite_url"]
        email = f"{uuid4().hex[:8]}@example.com"
        post_form(session, invitation, email=email, password=uuid4().hex)
        assert session.get("/api/current-user/whoami").json()["email"] == email
        return session


def post_form(session, path, **fields):
    page = session.get(path).text
    token = re.search(r'name="csrfmiddlewaretoken" value="([^"]+)"', page)[1]
    return session.post(path, data={"csrfmiddlewaretoken": token, **fields})


class StudioProject:
    """One project in Label Studio, with its records in the workspace."""

    def __init__(self, deployment, name, project_id):
        self.deployment, self.name, self.id = deployment, name, project_id
        self.call_api, self.records = deployment.call_api, deployment.store.get_project(name)
        self.config = parse_config(self.get_settings()["label_config"])

    def connect(self, *options, **keywords):
        return self.deployment.run_connect(self.id, "--name", self.name, *options, **keywords)

    def import_champion(self, directory):
        """Register a model under the project's name, as `arcloop train --name` does."""
        registry = Registry(self.deployment.settings)
        version = registry.import_version(self.name, directory, {})
        registry.promote_version(version, PromotionReason.FIRST_VERSION)

    def get_settings(self):
        return self.call_api("GET", f"projects/{self.id}/")

    def set_label_config(self, xml):
        self.call_api("PATCH", f"projects/{self.id}/", {"label_config": xml})
        self.config = parse_config(xml)

    def import_tasks(self, documents, annotated=False, prediction_version=None):
        """Return the ids of the new tasks. Each document can be its annotation or prediction."""
        tasks = []
        for document in documents:
            result = {"result": self.config.build_result(document)}
            tasks.append({"data": {self.config.data_key: document.text}})
            if annotated:
                tasks[-1]["annotations"] = [result]
            if prediction_version:
                tasks[-1]["predictions"] = [{**result, "model_version": prediction_version}]
        response = self.call_api("POST", f"projects/{self.id}/import", tasks, return_task_ids=1)
        return response["task_ids"]

    def submit_annotation(self, task_id, document, **fields):
        body = {"result": self.config.build_result(document), "lead_time": 3.0, **fields}
        return self.call_api("POST", f"tasks/{task_id}/annotations/", body)

    def list_tasks(self):
        return self.call_api("GET", "tasks/", project=self.id, fields="all", page_size=1000)[
            "tasks"
        ]

    def open_task(self, task_id):
        """Return the task as the editor gets it from the table."""
        return self.call_api("GET", f"tasks/{task_id}/", project=self.id)

    def get_next_task(self):
        """Return the task that the label stream serves."""
        return self.call_api("GET", f"projects/{self.id}/next/")

    def parse_record(self, task, record):
        return self.config.parse_result(
            self.config.get_text_field(task), record["result"], Notes(), ""
        )

    def get_suggestion(self, task):
        """Return the version and the document of the task's newest prediction."""
        prediction = max(task["predictions"], key=lambda prediction: prediction["id"])
        return prediction["model_version"], self.parse_record(task, prediction)

    def suggest_for_new_task(self, document):
        return self.get_suggestion(self.open_task(*self.import_tasks([document])))

    def get_backend(self):
        (backend,) = self.call_api("GET", "ml/", project=self.id)
        return backend

    def count_backends_and_webhooks(self):
        return [len(self.call_api("GET", path, project=self.id)) for path in ("ml/", "webhooks/")]

    def start_training(self):
        self.call_api("POST", f"ml/{self.get_backend()['id']}/train", {})

    def get_results(self):
        return self.records.load_record(RetrainingHistory).results

    def wait_for_state(self, state):
        self.deployment.wait_until(lambda: self.records.load_record(LoopStatus).state == state)

    def wait_for_training(self, document_count, after_version=0, is_selected=True):
        """Return the result of training on this many documents, once annotators have it."""

        def find_result():
            for result in self.get_results()[-1:]:
                if result.document_count == document_count and result.version > after_version:
                    return result
            return None

        result = self.deployment.wait_until(find_result, 600)
        if result.promoted and is_selected:
            self.wait_for_selection(result.version)
        return result

    def wait_for_selection(self, version):
        expected = f"{self.name}/{version}"
        self.deployment.wait_until(lambda: self.get_settings()["model_version"] == expected, 600)

    def wait_for_pool(self, version):
        def is_complete():
            state = self.records.load_record(PredictionSyncState)
            return state.pool_version == f"{self.name}/{version}" and not state.remaining_count

        self.deployment.wait_until(is_complete)
