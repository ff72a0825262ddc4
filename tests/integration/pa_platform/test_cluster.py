"""A real two-node Ray cluster and an MLflow server, on this machine."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from support.commands import Service, run_arcloop, wait_until
from support.corpus import TINY, make_corpus, write_jsonl

from pa_labelstudio.labeling_config import build_config
from pa_platform.environment import disable_cloud_probe
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import PromotionReason
from pa_platform.servers import Server, find_free_port
from pa_platform.settings import Settings

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
TOOLS = Path(sys.executable).parent
KEY = "a key for the tests"
CONFIGS = {
    "fast": TINY,
    "paper": {"preset": "paper", "lstm_size": 32, "attention_size": 16, "epochs": 60},
}


@pytest.fixture(scope="module")
def cluster_setup(tmp_path_factory):
    from ray.cluster_utils import Cluster

    directory = tmp_path_factory.mktemp("cluster")
    port, dashboard_port = find_free_port(), find_free_port()
    mlflow = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    url = f"http://127.0.0.1:{port}"
    no_jobs = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    shared = {"MLFLOW_TRACKING_URI": url, "ARCLOOP_HOME": str(directory / "home")}
    with Server("MLflow", url, mlflow, no_jobs, directory / "mlflow.log") as server:
        cluster = Cluster()

        def add_node(**options):
            with pytest.MonkeyPatch.context() as patch, disable_cloud_probe(directory):
                for name, value in {**shared, "ARCLOOP_API_KEY": KEY}.items():
                    patch.setenv(name, value)
                patch.setenv("PATH", str(TOOLS), prepend=os.pathsep)
                return cluster.add_node(dashboard_agent_listen_port=find_free_port(), **options)

        try:
            add_node(num_cpus=1, include_dashboard=True, dashboard_port=dashboard_port)
            add_node(num_cpus=1)
            server.wait_until_ready()
            yield SimpleNamespace(
                directory=directory,
                cluster=cluster,
                add_node=add_node,
                dashboard=f"http://127.0.0.1:{dashboard_port}",
                data=write_jsonl(directory / "train.jsonl", make_corpus(41, ["owns"])),
                registry=Registry(Settings(home=directory / "home", tracking_uri=url)),
                environment={"MLFLOW_TRACKING_URI": url, "RAY_ADDRESS": cluster.address},
            )
        finally:
            cluster.shutdown()


def write_config_file(cluster_setup, preset):
    path = cluster_setup.directory / f"{preset}.json"
    path.write_text(json.dumps(CONFIGS[preset]))
    return path


def run_training(cluster_setup, name, *options, check=True, **environment):
    arguments = [
        "train",
        cluster_setup.data,
        "--name",
        name,
        "--config",
        write_config_file(cluster_setup, "fast"),
        *options,
    ]
    return run_arcloop(
        *arguments,
        home=cluster_setup.directory / "home",
        check=check,
        **cluster_setup.environment,
        **environment,
    )


def find_actors(cluster_setup, kind):
    from ray.util.state import list_actors

    found = list_actors(cluster_setup.dashboard, limit=1000, detail=True)
    return [actor for actor in found if kind in actor.class_name]


def predict_relation_labels(url):
    body = {
        "tasks": [{"data": {"text": "Norvex owns Talmar."}}],
        "label_config": build_config(["ORG"], [["owns"]]),
    }
    response = httpx.post(f"{url}/label-studio/predict", json=body, auth=("", KEY), timeout=60)
    return [item["labels"] for item in response.json()["results"][0]["result"] if "from_id" in item]


def create_service(cluster_setup, name):
    port = find_free_port()
    arguments = ["serve", name, "--port", port]
    service = Service(
        arguments, cluster_setup.directory / "home", "Ctrl-C stops", **cluster_setup.environment
    )
    return service, f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_submitted_job_trains_on_both_nodes_and_is_served(cluster_setup, preset):
    previous_ids = {actor.actor_id for actor in find_actors(cluster_setup, "RayTrainWorker")}
    command = [TOOLS / "ray", "job", "submit", "--address", cluster_setup.dashboard]
    command += ["--runtime-env", "platform/runtime-env.yaml", "--working-dir", ".", "--"]
    command += ["env", f"ARCLOOP_HOME={cluster_setup.directory / 'home'}"]
    command += [f"MLFLOW_TRACKING_URI={cluster_setup.environment['MLFLOW_TRACKING_URI']}"]
    command += [
        "python",
        "-m",
        "pa_cli",
        "train",
        cluster_setup.data,
        "--name",
        preset,
        "--workers",
        "2",
    ]
    command += ["--config", write_config_file(cluster_setup, preset)]

    job = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)

    assert job.returncode == 0 and f"Registered {preset}/1" in job.stdout, job.stdout + job.stderr
    workers = [
        a for a in find_actors(cluster_setup, "RayTrainWorker") if a.actor_id not in previous_ids
    ]
    assert len({worker.node_id for worker in workers}) == 2
    service, url = create_service(cluster_setup, preset)
    try:
        service.start()
        assert predict_relation_labels(url) == [["owns"]]
    finally:
        service.stop()


def test_too_many_workers_are_rejected_with_the_free_amount(cluster_setup):
    rejected = run_training(cluster_setup, "oversized", "--workers", 3, check=False)
    assert "3 workers need one CPU each, and Ray has 2 free of 2" in rejected.stderr


def test_a_killed_worker_resumes_in_the_same_run(cluster_setup):
    tracking = cluster_setup.registry.tracking
    experiment = [tracking.ensure_experiment("resumed")]

    def list_epochs():
        runs = tracking.client.search_runs(experiment)
        history = tracking.client.get_metric_history(runs[0].info.run_id, "loss") if runs else []
        return [metric.step for metric in history]

    with ThreadPoolExecutor(1) as background:
        options = ["--workers", 2, "--epochs", 100]
        training = background.submit(
            run_training, cluster_setup, "resumed", *options, ARCLOOP_CHECKPOINT_SECONDS="0"
        )
        wait_until(lambda: len(list_epochs()) >= 4 or training.done())
        worker, _ = (
            actor
            for actor in find_actors(cluster_setup, "RayTrainWorker")
            if actor.state == "ALIVE"
        )
        os.kill(worker.pid, signal.SIGKILL)
        training.result()

    (run,) = tracking.client.search_runs(experiment)
    assert run.info.status == "FINISHED"
    assert set(list_epochs()) == set(range(1, 101)) and list_epochs().count(1) == 1
    assert (
        cluster_setup.registry.resolve_version(ModelReference("resumed")).run_id == run.info.run_id
    )


def test_the_serve_config_deploys(cluster_setup, owns_model_directory):
    import yaml

    version = cluster_setup.registry.import_version("arcloop", owns_model_directory, {})
    cluster_setup.registry.promote_version(version, PromotionReason.MANUAL)
    config = yaml.safe_load((ROOT / "serve" / "config.yaml").read_text())
    port = config["http_options"]["port"] = find_free_port()
    (cluster_setup.directory / "serve.yaml").write_text(yaml.safe_dump(config))
    url, address = f"http://127.0.0.1:{port}", ["--address", cluster_setup.dashboard]

    def get_status():
        return subprocess.check_output([TOOLS / "serve", "status", *address], text=True)

    subprocess.run(
        [TOOLS / "serve", "deploy", cluster_setup.directory / "serve.yaml", *address], check=True
    )
    try:
        wait_until(lambda: "status: RUNNING" in get_status(), describe=get_status)
        assert httpx.get(f"{url}/v1/model").status_code == 401
        assert predict_relation_labels(url) == [["owns"]]
    finally:
        subprocess.run([TOOLS / "serve", "shutdown", "--yes", *address], check=True)


def test_workers_and_replicas_request_a_gpu_when_there_is_one(cluster_setup):
    node = cluster_setup.add_node(num_cpus=1, num_gpus=1)
    service, _ = create_service(cluster_setup, "on-gpu")
    try:
        run_training(cluster_setup, "on-gpu", "--epochs", 1)
        service.start()
        for kind, fraction in [("RayTrainWorker", 0.75), ("ServeReplica", 0.25)]:
            (actor,) = (
                actor for actor in find_actors(cluster_setup, kind) if actor.node_id == node.node_id
            )
            requested = [
                n for name, n in actor.required_resources.items() if name.startswith("GPU")
            ]
            assert set(requested) == {fraction}
    finally:
        service.stop()
        cluster_setup.cluster.remove_node(node)
