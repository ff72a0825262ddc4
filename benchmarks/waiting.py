"""Measures how long annotators wait: `python -m benchmarks.waiting [DATA]`.

Runs `arcloop up` in a temporary workspace until a task is pre-annotated, and then until the first
champion is served. Then it submits five suggestions, requests a training, and calls the backend
as Label Studio does until the new version is served. DATA needs annotated and unannotated texts,
as the bundled sample has.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Annotated

import httpx
import numpy as np
import typer

from pa_labelstudio.backend_client import BACKEND_PATH, BACKEND_USER, is_teacher_version
from pa_labelstudio.projects.state import PredictionSyncState, RetrainingHistory
from pa_labelstudio.projects.store import Project, ProjectStore
from pa_labelstudio.task_queries import UNANNOTATED
from pa_platform.retraining.result import describe_result
from pa_platform.servers import find_free_port
from pa_platform.workspace import Workspace

SUBMITTED_TASK_COUNT = 5
PROBE_SECONDS = 0.5


def main(data: Annotated[str | None, typer.Argument()] = None) -> None:
    with tempfile.TemporaryDirectory() as home:
        command = [str(Path(sys.executable).with_name("arcloop")), "up", *([data] if data else [])]
        for option in ("--port", "--studio-port", "--mlflow-port"):
            command += [option, str(find_free_port())]
        start_time = time.monotonic()
        environment = {**os.environ, "ARCLOOP_HOME": home}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                project = _wait_for_predictions(ProjectStore(Workspace(Path(home))), process)
                report = {"seconds_to_first_suggestion": round(time.monotonic() - start_time)}
                report["trainings_before_it"] = len(project.load_record(RetrainingHistory).results)
                _wait_for_champion(project)
                report["seconds_to_first_champion"] = round(time.monotonic() - start_time)
                typer.echo(json.dumps(report | _measure_retraining(project)))
            finally:
                process.send_signal(signal.SIGINT)


def _wait_for_predictions(store: ProjectStore, process: subprocess.Popen[bytes]) -> Project:
    while process.poll() is None:
        for project in store.list_projects():
            if project.load_record(PredictionSyncState).pool_end_id and _has_suggestion(project):
                return project
        time.sleep(PROBE_SECONDS)
    raise SystemExit("`arcloop up` stopped")


def _has_suggestion(project: Project) -> bool:
    tasks = project.load_connection().create_client().query_tasks([UNANNOTATED], 1).tasks
    return any(prediction["result"] for task in tasks for prediction in task["predictions"])


def _wait_for_champion(project: Project) -> None:
    while is_teacher_version(project.load_record(PredictionSyncState).pool_version or ""):
        time.sleep(PROBE_SECONDS)


def _measure_retraining(project: Project) -> dict[str, object]:
    while project.load_record(PredictionSyncState).remaining_count:
        time.sleep(PROBE_SECONDS)
    connection = project.load_connection()
    client = connection.create_client()
    backend = connection.create_backend_client(connection.backend_url)
    tasks = list(client.iterate_tasks([UNANNOTATED]))
    for task in tasks[:SUBMITTED_TASK_COUNT]:
        client.create_annotation(task["id"], task["predictions"][-1]["result"])
    label_config, next_tasks = client.get_project().label_config or "", cycle(tasks)
    http = httpx.Client(auth=(BACKEND_USER, connection.secret), trust_env=False)
    url = f"{connection.backend_url}{BACKEND_PATH}"

    def post_request(route: str, **fields: object) -> None:
        body = {"project": connection.uid, **fields}
        http.post(f"{url}/{route}", json=body, timeout=100).raise_for_status()

    probes: dict[str, Callable[[], object]] = {
        "health": lambda: http.get(f"{url}/health").raise_for_status(),
        "setup": lambda: post_request("setup", schema=label_config),
        "predict": lambda: post_request(
            "predict", tasks=[next(next_tasks)], label_config=label_config
        ),
    }

    first_version, start_time = backend.get_served_version(), time.monotonic()
    client.start_training(client.list_backends()[0].id)
    durations = defaultdict(list)
    while backend.get_served_version() == first_version:
        if not (result := project.load_record(RetrainingHistory).results[-1]).promoted:
            raise SystemExit(f"the retrained version was {describe_result(result)}")
        for name, probe in probes.items():
            request_time = time.monotonic()
            probe()
            durations[name].append(time.monotonic() - request_time)
        time.sleep(PROBE_SECONDS)
    return {
        "seconds_from_trigger_to_serving": round(time.monotonic() - start_time),
        "probes": len(durations["predict"]),
        "slowest_health": round(max(durations["health"]), 3),
        "slowest_setup": round(max(durations["setup"]), 3),
        "predict_95th_percentile": round(float(np.percentile(durations["predict"], 95)), 3),
    }


if __name__ == "__main__":
    typer.run(main)
