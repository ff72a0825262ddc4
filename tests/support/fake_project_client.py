"""An in-memory Label Studio project, behind the interface of `ProjectClient`."""

import json
import operator
from collections import Counter
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from itertools import count

from pa_labelstudio.client import BackendInfo, ProjectClient, ProjectInfo, WebhookInfo
from pa_labelstudio.labeling_config import build_config, parse_config
from pa_labelstudio.task_queries import TaskPage
from pa_model.errors import ServiceError

LABEL_CONFIG = build_config(["ORG"], [["owns"], ["supplies"]])
CREATED_AT = datetime(2027, 1, 2, tzinfo=UTC)

_OPERATORS = {
    "equal": operator.eq,
    "greater": operator.gt,
    "greater_or_equal": operator.ge,
    "less_or_equal": operator.le,
    "in_list": lambda actual, values: actual in values,
}


class FakeProjectClient:
    """Implements the methods that the controller calls. Tests change `tasks` in place.

    Like Label Studio, it gives annotations their ids and timestamps, and updates the timestamp
    of a task whose annotations have changed.
    """

    iterate_tasks = ProjectClient.iterate_tasks
    count_tasks = ProjectClient.count_tasks

    def __init__(self):
        self.project = ProjectInfo(
            id=3,
            title="News",
            created_at=CREATED_AT,
            label_config=LABEL_CONFIG,
            sampling="Sequential sampling",
            show_collab_predictions=True,
            model_version="",
        )
        self.tasks, self.backends, self.webhooks = [], [], []
        self.is_reachable = True
        self.query_count = self.returned_task_count = 0
        self._ids, self._task_ids, self._minutes = count(1), count(1), count(1)
        self._stored_annotations = {}

    def add_task(self, document, annotated=False, prediction_version=None):
        result = parse_config(self.project.label_config).build_result(document)
        task = {"id": next(self._task_ids), "data": {"text": document.text}}
        task |= {"annotations": [{"result": result}] if annotated else [], "predictions": []}
        self.tasks.append(task)
        if prediction_version:
            prediction = {"task": task["id"], "result": result, "model_version": prediction_version}
            self.create_prediction(prediction)
        return task

    def get_project(self):
        if not self.is_reachable:
            raise ServiceError("cannot reach Label Studio")
        return self.project

    def update_project(self, **settings):
        self.project = self.project.model_copy(update=settings)
        return self.project

    def read_text(self, task, config):
        return self.read_content(task, config).text

    def read_content(self, task, config):
        return config.parse_content(config.require_text_field(task))

    def query_tasks(self, filters, limit, fields=None, ordering="id"):
        for task in self.tasks:
            self._update_metadata(task)
        matches = [task for task in self.tasks if all(_matches_filter(task, *f) for f in filters)]
        matches.sort(key=lambda task: task[ordering.lstrip("-")], reverse=ordering[0] == "-")
        tasks = [{name: task[name] for name in fields or task} for task in matches[:limit]]
        self.query_count += 1
        self.returned_task_count += len(tasks)
        return TaskPage(deepcopy(tasks), len(matches), sum(t["total_annotations"] for t in matches))

    def count_predictions_by_version(self):
        return Counter(p["model_version"] for task in self.tasks for p in task["predictions"])

    def create_prediction(self, prediction):
        (task,) = (task for task in self.tasks if task["id"] == prediction["task"])
        metadata = {"id": next(self._ids), "created_at": self._generate_timestamp()}
        task["predictions"].append(metadata | prediction)

    def import_predictions(self, predictions):
        for prediction in predictions:
            self.create_prediction(prediction)
        return len(predictions)

    def list_backends(self):
        return self.backends

    def save_backend(self, backend_id, url, title, description, auth):
        previous_title = self.backends[0].title if self.backends else ""
        if self.project.model_version == previous_title and self.project.show_collab_predictions:
            self.update_project(model_version=title)
        self.backends = [BackendInfo(id=1, url=url, title=title, description=description)]

    def list_webhooks(self):
        return self.webhooks

    def save_webhook(self, webhook_id, url, bearer_token):
        self.webhooks = [WebhookInfo(id=1, url=url)]

    def _update_metadata(self, task):
        if self._stored_annotations.get(task["id"]) == json.dumps(task["annotations"]):
            return
        task["updated_at"] = timestamp = self._generate_timestamp()
        task["total_annotations"] = sum(not a.get("was_cancelled") for a in task["annotations"])
        for annotation in task["annotations"]:
            defaults = {"id": next(self._ids), "created_at": timestamp, "updated_at": timestamp}
            annotation |= defaults | annotation
        self._stored_annotations[task["id"]] = json.dumps(task["annotations"])

    def _generate_timestamp(self):
        return (CREATED_AT + timedelta(minutes=next(self._minutes))).isoformat()


def _matches_filter(task, column, operator_name, value):
    if operator_name == "contains":
        return any(value[0] in prediction["model_version"] for prediction in task["predictions"])
    actual = datetime.fromisoformat(task[column]) if column == "updated_at" else task[column]
    return _OPERATORS[operator_name](actual, value)
