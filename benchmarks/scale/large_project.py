"""Grows one project by SQL, and measures each kind of sync at each size."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from statistics import median, quantiles

import httpx

from benchmarks.scale.deployment import Deployment
from pa_labelstudio.controller.annotation_sync import AnnotationSync
from pa_labelstudio.controller.prediction_sync import PredictionSync
from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects.state import ModelReview
from pa_labelstudio.projects.store import Project
from pa_labelstudio.task_queries import UNANNOTATED
from pa_model.document import Document
from pa_model.formats.label_studio import Json

BLOCK_SIZE = 1000
ANNOTATED_PER_BLOCK = 50
IDLE_POLL_COUNT = 10
SUBMIT_COUNT = 40

# Copying whole rows needs no knowledge of the other columns.
_COPY_STATEMENT = """
INSERT INTO {table} SELECT copy.* FROM template_{table} AS original,
    generate_series({first_block}, {last_block}) AS block,
    jsonb_populate_record(original, jsonb_build_object(
        'id', original.id + block * {id_step}, 'unique_id', gen_random_uuid(), {columns})) AS copy;
SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table};
"""
_TASK_COLUMN = f"'task_id', original.task_id + block * {BLOCK_SIZE}"
_COPIED_COLUMNS = {
    "task": f"'inner_id', original.inner_id + block * {BLOCK_SIZE}",
    "task_completion": _TASK_COLUMN,
    "prediction": _TASK_COLUMN,
}


class LargeProject:
    """Every twentieth task has an annotation and an older version's prediction."""

    def __init__(self, deployment: Deployment, corpus: Sequence[Document]) -> None:
        self._deployment, self._block_count, self._skipped_seconds = deployment, 1, 0.0
        self._project: Project = deployment.create_project("large")
        self._connection = self._project.load_connection()
        self._client = self._connection.create_client()
        self._config = parse_config(self._client.get_project().label_config or "")
        self._context = replace(
            deployment.context, clock=lambda: time.time() + self._skipped_seconds
        )
        self._annotations = AnnotationSync(self._project, self._context)
        self._predictions = PredictionSync(self._project, self._context)
        self._result = self._config.build_result(corpus[0])
        self._client.import_tasks(list(self._build_block(corpus)))
        deployment.database.execute_sql(
            "".join(f"CREATE TABLE template_{t} (LIKE {t}); " for t in _COPIED_COLUMNS)
            + "".join(f"INSERT INTO template_{t} TABLE {t}; " for t in _COPIED_COLUMNS)
        )

    def add_tasks(self, task_count: int) -> None:
        """Grow the project to `task_count` tasks, with copies of the first block."""
        blocks = {"first_block": self._block_count, "last_block": task_count // BLOCK_SIZE - 1}
        statements = [
            _COPY_STATEMENT.format(table=table, columns=columns, id_step=BLOCK_SIZE, **blocks)
            for table, columns in _COPIED_COLUMNS.items()
        ]
        self._deployment.database.execute_sql("".join(statements) + "VACUUM ANALYZE;")
        self._block_count = task_count // BLOCK_SIZE

    def measure_costs(self) -> Json:
        measure_cost = self._deployment.measure_cost
        self._annotations = AnnotationSync(self._project, self._context)
        costs: Json = {"first_read": measure_cost(self._poll_annotations)}
        self._wait_for_version(self._deployment.promote_model(self._project.name))
        costs["promotion"] = measure_cost(self._fill_pool)
        self._run_polls(2)
        costs[f"{IDLE_POLL_COUNT}_idle_polls"] = measure_cost(self._run_polls)
        responses: list[httpx.Response] = []
        costs[f"{SUBMIT_COUNT}_submits"] = measure_cost(
            lambda: responses.extend(self._submit_annotations())
        )
        submit_seconds = [response.elapsed.total_seconds() for response in responses]
        costs["submit_seconds"] = {
            "median": round(median(submit_seconds), 2),
            "95th_percentile": round(quantiles(submit_seconds, n=20)[-1], 2),
        }
        costs[f"read_of_{SUBMIT_COUNT}_new"] = measure_cost(self._poll_annotations)
        self._run_polls(2)
        self._send_request("DELETE", f"annotations/{responses[0].json()['id']}/")
        costs["read_of_1_deleted"] = measure_cost(self._poll_annotations)
        return costs

    def _build_block(self, corpus: Sequence[Document]) -> Iterator[Json]:
        for index, document in enumerate(islice(cycle(corpus), BLOCK_SIZE)):
            task: Json = {"data": {"text": document.text}}
            if index < ANNOTATED_PER_BLOCK:
                record = {"result": self._config.build_result(document)}
                task["annotations"] = [record]
                task["predictions"] = [{**record, "model_version": f"{self._project.name}/1"}]
            yield task

    def _wait_for_version(self, version: str) -> None:
        while self._context.create_backend_client(self._connection).get_served_version() != version:
            time.sleep(0.5)

    def _poll_annotations(self) -> None:
        self._skipped_seconds += self._context.settings.poll_seconds + 1
        self._annotations.sync_annotations(self._connection)

    def _fill_pool(self) -> None:
        self._predictions.expect_new_version()
        self._predictions.sync_predictions(ModelReview())
        while self._predictions.is_busy:
            self._predictions.sync_predictions(ModelReview())

    def _run_polls(self, count: int = IDLE_POLL_COUNT) -> None:
        for _ in range(count):
            self._poll_annotations()
            self._predictions.sync_predictions(ModelReview())

    def _submit_annotations(self) -> Iterator[httpx.Response]:
        body = {"result": self._result, "lead_time": 5}
        for task in self._client.query_tasks([UNANNOTATED], SUBMIT_COUNT, ["id"]).tasks:
            yield self._send_request("POST", f"tasks/{task['id']}/annotations/", body)

    def _send_request(self, method: str, path: str, body: Json | None = None) -> httpx.Response:
        url, headers = (
            f"{self._client.url}/api/{path}",
            {"Authorization": f"Token {self._deployment.token}"},
        )
        response = httpx.request(
            method, url, json=body, headers=headers, timeout=60, trust_env=False
        )
        return response.raise_for_status()
