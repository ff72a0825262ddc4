"""Runs the docs' examples as written, with a tiny model and free ports."""

import json
import shlex
import shutil
from contextlib import ExitStack, chdir

import pytest
from support.commands import Service
from support.corpus import TINY, make_corpus
from support.docs import PAGE_PATHS, ROOT, list_examples, run_example

from pa_model.formats import write
from pa_platform.registry.version import PromotionReason
from pa_platform.servers import find_free_port

pytestmark = pytest.mark.slow

PROJECT_PAGES = [ROOT / "docs" / "label-studio.md", ROOT / "docs" / "loop.md"]
"""Their commands need a connected project."""
SKIPPED_PREFIXES = {
    "make ": "it installs arcloop and runs these tests",
    "pip install ": "it changes the environment; test_packaging.py checks what it installs",
    "python3.14 -m venv ": "test_environment.py builds Label Studio's environment",
    "label-studio-env/bin/pip ": "test_environment.py builds Label Studio's environment",
    "export ": "the tests set the variable",
    "python -m benchmarks.": "it needs a corpus that is not part of the project",
    "arcloop train CORPORA": "it needs a corpus that is not part of the project",
    "arcloop evaluate nyt-model CORPORA": "it needs a corpus that is not part of the project",
    "arcloop up ": "the fixture `shared_deployment` runs it",
    "arcloop serve &": "the fixture `shared_deployment` takes its place",
    "ray job submit ": "test_cluster.py runs it on a cluster",
    "serve deploy ": "test_cluster.py runs it on a cluster",
}


def list_runnable_examples(page_path):
    examples = list_examples(page_path)
    return [example for example in examples if not example[1].startswith(tuple(SKIPPED_PREFIXES))]


def write_example_files(directory, model_directory):
    documents = make_corpus(60, ["owns"])
    for name in ("train.jsonl", "data.jsonl"):
        write(documents, directory / name)
    write(documents, directory / "export.json", "label-studio")
    tasks = json.loads((directory / "export.json").read_bytes())
    for task in tasks:
        task["annotations"] = [task["annotations"][0] | {"completed_by": user} for user in (1, 2)]
    (directory / "export.json").write_text(json.dumps(tasks))
    for name in ("dev.jsonl", "test.json"):
        write(make_corpus(20, ["owns"], seed=1), directory / name)
    (directory / "texts.txt").write_text("Norvex owns Talmo.\n")
    (directory / "documents").mkdir()
    (directory / "documents" / "news.html").write_text("<p>Norvex owns Talmo.</p>")
    (directory / "labels.yaml").write_text(
        "{entities: {ORG: [Norvex, Talmo]}, teacher: dictionary}"
    )
    (directory / "tiny.json").write_text(json.dumps(TINY))
    shutil.copytree(model_directory, directory / "model")


def run_mlflow_server(command, directory, port):
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    script = f"{command} --port {port} --workers 1 >&2 & "
    script += f"curl -sf --retry 120 --retry-delay 1 --retry-all-errors localhost:{port}/health"
    # Job control gives the server its own process group, which the trap ends.
    return run_example(
        "sh", f"set -m; trap 'kill %1; wait' EXIT; {script}", directory, **environment
    )


@pytest.mark.parametrize(
    "page_path",
    [path for path in PAGE_PATHS if path not in PROJECT_PAGES and list_runnable_examples(path)],
    ids=lambda path: path.name,
)
def test_the_examples_of_a_page_run(page_path, tmp_path, owns_model_directory, settings, registry):
    directory = tmp_path / "work"
    directory.mkdir()
    write_example_files(directory, owns_model_directory)
    home, port = directory / ".arcloop", find_free_port()
    if page_path.name == "serving.md":
        version = registry.import_version("news", owns_model_directory, {})
        registry.promote_version(version, PromotionReason.FIRST_VERSION)
        home = settings.home
    if page_path.name == "cluster.md":
        write(make_corpus(5, ["owns"]), directory / "corpus", "brat")

    with ExitStack() as server:
        for language, code in list_runnable_examples(page_path):
            if code.startswith("arcloop serve"):
                server.close()
                service = Service([*shlex.split(code)[1:], "--port", port], home, "Ctrl-C stops")
                server.callback(service.stop)
                with chdir(directory):
                    service.start()
            elif "mlflow server" in code:
                assert run_mlflow_server(code, directory, port) == "OK"
            elif code.startswith("curl"):
                output = run_example(language, code.replace(":8000", f":{port}"), directory)
                assert json.loads(output)["documents"][0]["relations"][0]["label"] == "owns"
            elif code.startswith("arcloop train"):
                assert run_example(language, f"{code} --config tiny.json", directory).endswith(
                    "/1\n"
                )
            else:
                output = run_example(language, code, directory)
                # A final comment shows the output.
                if (last_line := code.splitlines()[-1]).startswith("# "):
                    assert output.strip() == last_line.removeprefix("# ")


def test_the_label_studio_commands_run(deployment, project, owns_model_directory, tmp_path):
    for _ in range(4):
        project.import_champion(owns_model_directory)
    project.import_tasks(make_corpus(2, ["owns"]), annotated=True)
    substitutions = {
        "http://localhost:8080": deployment.studio_url,
        "--project 7": f"--project {project.id} --name press",
        " press": f" {project.name}",
    }
    environment = {
        "ARCLOOP_HOME": str(deployment.home),
        "LABEL_STUDIO_API_KEY": deployment.login.token,
    }
    examples = [example for path in PROJECT_PAGES for example in list_runnable_examples(path)]
    for language, code in sorted(examples, key=lambda example: "disconnect" in example[1]):
        for written, actual in substitutions.items():
            code = code.replace(written, actual)
        run_example(language, code, tmp_path, **environment)
    assert 'value="controls"' in project.get_settings()["label_config"]
    assert project.count_backends_and_webhooks() == [0, 0]
