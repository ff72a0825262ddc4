"""Usage: `python -m benchmarks.scale MODEL_DIRECTORY CORPUS`. Prints JSON Lines."""

import json
import time
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import typer

from benchmarks.scale.deployment import Deployment, run_deployment
from benchmarks.scale.large_project import LargeProject
from pa_cli.data_io import read_documents
from pa_labelstudio.controller.supervisor import Controller
from pa_labelstudio.projects.store import ProjectStore
from pa_model.formats.label_studio import Json
from pa_model.models.loading import load_model

# The settling time of new projects, after which the controller treats them as idle.
WARM_UP_SECONDS = 130


def measure_idle_projects(deployment: Deployment, project_count: int, seconds: float) -> Json:
    """Return the model loads and the cost of the real controller, with nobody annotating."""
    store = ProjectStore(deployment.context.settings.workspace)
    with patch("pa_serve.model_cache.load_model", wraps=load_model) as recorded_load:
        for index in range(project_count):
            deployment.create_project(f"project-{index}")
        with Controller(store, deployment.context) as controller:
            controller.supervise_tasks()
            time.sleep(WARM_UP_SECONDS)
            cost = deployment.measure_cost(lambda: time.sleep(seconds))
    for project in store.list_projects():
        project.delete()
    return {"projects": project_count, "model_loads": recorded_load.call_count, "idle": cost}


def main(
    model_directory: Annotated[Path, typer.Argument(help="A trained model.")],
    corpus: Annotated[str, typer.Argument(help="Annotated documents with the model's labels.")],
    task_counts: Annotated[list[int] | None, typer.Option("--tasks")] = None,
    project_count: Annotated[int, typer.Option("--projects")] = 50,
    idle_seconds: float = 120,
) -> None:
    with run_deployment(model_directory) as deployment:
        if project_count:
            typer.echo(json.dumps(measure_idle_projects(deployment, project_count, idle_seconds)))
        project = LargeProject(deployment, read_documents([corpus]))
        for task_count in sorted(task_counts or [10_000, 100_000]):
            project.add_tasks(task_count)
            typer.echo(json.dumps({"tasks": task_count} | project.measure_costs()))


if __name__ == "__main__":
    typer.run(main)
