import json
import shutil
import signal
import socket

import httpx
import pytest
from support.commands import Service, run_arcloop, wait_until
from support.corpus import TINY, get_triples, make_corpus, write_jsonl

from pa_model import Document
from pa_platform.registry.references import ModelReference
from pa_platform.servers import find_free_port
from pa_platform.settings import Settings


@pytest.fixture
def settings(empty_workspace, tmp_path):
    """A workspace whose path needs escaping in a URI."""
    return Settings(home=shutil.copytree(empty_workspace, tmp_path / "my höme"))


@pytest.fixture
def data(tmp_path):
    return write_jsonl(tmp_path / "train.jsonl", make_corpus(41, ["owns", "supplies"]))


def test_two_workers_train_a_tracked_model_that_predicts(tmp_path, data, settings, registry):
    dev = write_jsonl(tmp_path / "dev.jsonl", make_corpus(40, ["owns", "supplies"], seed=1))
    (tmp_path / "tiny.json").write_text(json.dumps(TINY))
    options = ["--dev", dev, "--config", tmp_path / "tiny.json", "--epochs", 15, "--workers", 2]

    trained = run_arcloop("train", data, *options, "--out", tmp_path / "m", home=settings.home)

    assert trained.stdout == "arcloop/1\n" and "Epoch 15/15" in trained.stderr
    client = registry.tracking.client
    run = client.get_run(registry.resolve_version(ModelReference("arcloop")).run_id)
    assert run.info.status == "FINISHED" and run.data.metrics["dev_relation_f1"] > 0.9
    assert (run.data.params["workers"], run.data.params["lstm_size"]) == ("2", "24")
    assert len(run.data.params["data_digest"]) == 16
    assert [m.step for m in client.get_metric_history(run.info.run_id, "loss")] == [*range(1, 16)]

    (tmp_path / "text.txt").write_text("Norvex supplies Talmar.")
    for model in ("arcloop", tmp_path / "m"):
        predicted = run_arcloop("predict", model, tmp_path / "text.txt", home=settings.home).stdout
        assert get_triples(Document.model_validate_json(predicted)) == {
            ("Norvex", "supplies", "Talmar")
        }


def test_serve_requires_the_key_and_finishes_its_requests_on_sigterm(
    owns_model_directory, tmp_path
):
    port = find_free_port()
    arguments = ["serve", owns_model_directory, "--port", port]
    service = Service(arguments, tmp_path / "home", "Ctrl-C stops", ARCLOOP_API_KEY="key")
    try:
        service.start()
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False
        ) as client:
            assert client.get("/health").is_success
            for path in ("/label-studio/health", "/-/routes", "/-/healthz"):
                assert client.get(path).status_code == 401
            client.auth = ("anyone", "key")
            assert client.get("/label-studio/health").is_success

            def upload_during_shutdown():
                yield b'{"documents": '
                # Requests reach the replica in order, so this one is in progress there.
                assert client.get("/health").is_success
                service.process.terminate()
                wait_until(lambda: not client.get("/health").is_success, timeout=15)
                yield b'[{"text": "Norvex owns Talmar."}]}'

            headers = {"Content-Type": "application/json"}
            response = client.post("/v1/extract", content=upload_during_shutdown(), headers=headers)
        (document,) = response.json()["documents"]
        assert get_triples(Document(**document)) == {("Norvex", "owns", "Talmar")}
        assert service.process.wait(90) == 0
    finally:
        service.stop()


@pytest.mark.slow
def test_a_terminated_training_resumes_from_its_checkpoint(tmp_path, data, settings, registry):
    (tmp_path / "tiny.json").write_text(json.dumps(TINY))
    arguments = ["train", data, "--config", tmp_path / "tiny.json", "--epochs", 60]
    service = Service(arguments, settings.home, "Epoch 3/60", ARCLOOP_CHECKPOINT_SECONDS="0")
    try:
        service.start()
    finally:
        exit_code = service.stop(signal.SIGTERM)
    assert exit_code == 130 and "Traceback" not in service.read_output()

    resumed = run_arcloop(*arguments, home=settings.home)

    assert "Resuming" in resumed.stderr and "Epoch 1/60" not in resumed.stderr
    runs = registry.tracking.client.search_runs([registry.tracking.ensure_experiment("arcloop")])
    assert [run.info.status for run in runs] == ["FINISHED", "KILLED"]


def test_invalid_arguments_are_reported_with_a_remedy(tmp_path, data, owns_model_directory):
    (tmp_path / "typo.yaml").write_text("epoch: 3")
    (tmp_path / "text.txt").write_text("No labels here.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        for arguments, remedy in [
            (["train", data, "--config", tmp_path / "typo.yaml"], "no setting 'epoch'"),
            (["train", data, "--preset", "huge"], "--preset: Input should be 'paper'"),
            (["train", data, "--name", "a/b"], "cannot name a model"),
            (["train", data, "--out", tmp_path], "new or empty"),
            (["train", data, "--out", data / "model"], "cannot be written"),
            (["predict", owns_model_directory, data, "-o", data / "a.jsonl"], "cannot be written"),
            (["train", tmp_path / "text.txt"], "no entities to learn from"),
            (["serve", owns_model_directory, "--host", "0.0.0.0"], "Set ARCLOOP_API_KEY"),
            (["serve", owns_model_directory, "--port", port], "choose another with --port"),
            (
                ["up", "--port", find_free_port(), "--studio-port", port],
                "another with --studio-port",
            ),
            (["connect", "localhost:9", "--project", 1], "Start `arcloop serve`"),
            (["promote", "news"], "such as news/2"),
        ]:
            rejected = run_arcloop(*arguments, home=tmp_path / "home", check=False)
            assert rejected.returncode == 1 and remedy in rejected.stderr
    assert not (tmp_path / "home").exists()
