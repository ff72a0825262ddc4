"""A finished model survives failures of MLflow and of the disk. Ray is replaced by a stub."""

import errno
import re
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow.exceptions import MlflowException
from support.corpus import make_corpus

from pa_model.config import TrainConfig
from pa_model.errors import ServiceError, StorageError
from pa_model.training.progress import Progress
from pa_platform.compute import model_files, trainer, training_job
from pa_platform.compute.job_directory import open_job_directory
from pa_platform.compute.model_files import ModelFiles, save_to_first_writable
from pa_platform.compute.resources import Placement
from pa_platform.compute.training_job import run_training_job
from pa_platform.compute.training_spec import TrainingJob
from pa_platform.registry.runs import start_run

JOB = TrainingJob(make_corpus(10, ["owns"]), None, TrainConfig())


@pytest.fixture
def training(registry, owns_model_directory, monkeypatch, tmp_path):
    """Runs JOB. `fail` is called after epoch 1, and `calls` counts the trainings."""
    state = SimpleNamespace(files=ModelFiles.read(owns_model_directory), calls=0, fail=lambda: None)

    def train_on_ray(job, placement, directory, settings, on_progress):
        state.calls += 1
        for epoch in (1, 2, 3):
            on_progress(Progress(epoch, 3, epoch, 3, {"loss": 1 / epoch}))
            if epoch == 1:
                state.fail()
        return state.files

    monkeypatch.setattr(trainer, "train_on_ray", train_on_ray)
    monkeypatch.setattr(training_job, "place_workers", lambda *_: Placement({"CPU": 1}, 1))
    monkeypatch.setattr(training_job, "REGISTRATION_RETRY_SECONDS", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    state.run = lambda **options: run_training_job(registry, "news", JOB, lambda _: None, **options)
    return state


def break_mlflow(monkeypatch, client, failure_count):
    """Make the client's next `failure_count` calls fail."""
    remaining = [failure_count]

    def wrap(method):
        def call(*arguments, **options):
            remaining[0] -= 1
            if remaining[0] >= 0:
                raise MlflowException("API request to http://user:secret@mlflow/api failed")
            return method(*arguments, **options)

        return call

    for name in ("log_batch", "log_artifacts", "search_model_versions", "set_terminated"):
        monkeypatch.setattr(client, name, wrap(getattr(client, name)))


def list_run_statuses(registry):
    runs = registry.tracking.client.search_runs([registry.tracking.ensure_experiment("news")])
    return sorted(run.info.status for run in runs)


def test_an_outage_loses_no_metric_and_no_model(training, registry, monkeypatch, settings):
    client = registry.tracking.client
    training.fail = lambda: break_mlflow(monkeypatch, client, 4)

    version = training.run()

    assert ModelFiles.read(version.get_directory()) == training.files
    assert [metric.step for metric in client.get_metric_history(version.run_id, "loss")] == [
        1,
        2,
        3,
    ]
    assert list_run_statuses(registry) == ["FINISHED"]
    assert not list((settings.home / "ray" / "jobs" / "news").iterdir())


def test_an_unregistered_model_is_kept_and_the_same_job_registers_it(
    training, registry, monkeypatch
):
    monkeypatch.setattr(training_job, "REGISTRATION_TIMEOUT_SECONDS", 0)
    exported = []
    with monkeypatch.context() as patch:
        training.fail = lambda: break_mlflow(patch, registry.tracking.client, 1000)
        with pytest.raises(ServiceError, match="trained but not registered") as error:
            training.run(on_model_saved=exported.append)

    assert f"It is in {exported[0]}," in str(error.value) and "secret" not in str(error.value)
    assert ModelFiles.read(training.run().get_directory()) == training.files
    assert (training.calls, list_run_statuses(registry)) == (1, ["FINISHED", "KILLED"])


def test_a_full_workspace_leaves_the_model_in_a_temporary_directory(
    training, monkeypatch, settings
):
    def limit_writes(write):
        def write_unless_in_workspace(source, *arguments, **options):
            if any(str(settings.home) in str(path) for path in (source, *arguments[:1])):
                raise OSError(errno.ENOSPC, "No space left on device")
            return write(source, *arguments, **options)

        return write_unless_in_workspace

    def fill_disk():
        monkeypatch.setattr(Path, "write_bytes", limit_writes(Path.write_bytes))
        monkeypatch.setattr(shutil, "copyfile", limit_writes(shutil.copyfile))

    training.fail = fill_disk
    with pytest.raises(StorageError, match="No space left") as error:
        training.run()

    directory = Path(re.search("It is in (.*), which", str(error.value))[1])
    assert ModelFiles.read(directory) == training.files


def test_with_no_space_anywhere_the_model_waits_in_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(model_files, "_RETRY_INTERVAL_SECONDS", 0)
    attempts = []

    def save(directory):
        attempts.append(directory)
        if attempts.count(tmp_path / "model") < 2:
            raise StorageError("No space left on device")

    assert save_to_first_writable(save, tmp_path / "model") == tmp_path / "model"
    assert not any(directory.exists() for directory in attempts[1:-1])


def test_only_abandoned_jobs_are_cleaned_up(registry):
    tracking = registry.tracking

    def start_job(directory):
        directory.run_id_path.write_text(start_run(tracking, "news", {}).run_id)
        directory.save_checkpoint(lambda path: path.mkdir())

    for job_id in ("interrupted", "loop-interrupted"):
        with open_job_directory(tracking, "news", job_id) as directory:
            start_job(directory)
    with open_job_directory(tracking, "news", "running") as running:
        start_job(running)
        with open_job_directory(tracking, "news", "running") as duplicate:
            assert duplicate.find_checkpoint() is None
            remaining = {path.name for path in running.path.parent.iterdir()}

    assert remaining == {"interrupted", "running", duplicate.path.name}
    assert list_run_statuses(registry) == ["KILLED", "KILLED", "RUNNING"]
