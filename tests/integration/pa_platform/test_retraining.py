"""The retraining pipeline on a real Ray cluster, with real models."""

import os

import pytest
from support.corpus import TINY, make_corpus

from pa_model.config import TrainConfig
from pa_model.errors import ArcloopError, ServiceError
from pa_model.models.loading import load_model
from pa_platform.compute.cluster import connect_to_ray
from pa_platform.compute.evaluation_job import run_evaluation_job
from pa_platform.compute.resources import BACKGROUND_NICENESS, place_workers
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import PromotionReason
from pa_platform.retraining.pipeline import RetrainingPipeline
from pa_platform.retraining.renaming import rename_labels
from pa_platform.retraining.result import GateReason
from pa_platform.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    with connect_to_ray(Settings(home=tmp_path_factory.mktemp("ray"))):
        yield


def test_a_renamed_model_from_outside_is_compared_under_the_new_label(
    registry, register_version, owns_model_directory
):
    registry.promote_version(register_version("news", owns_model_directory), PromotionReason.MANUAL)
    renames = {"owns": "has"}
    documents = [rename_labels(document, renames) for document in make_corpus(20, ["owns"], seed=5)]
    pipeline = RetrainingPipeline(registry, "news", TrainConfig(**TINY))

    result = pipeline.run_retraining(documents, lambda _: None, renames)

    assert result.gate.reason in (GateReason.NOT_BETTER, GateReason.WORSE) and not result.promoted
    assert result.gate.scores["champion_relation_f1"] > 0.8
    candidate = registry.resolve_version(ModelReference("news", version=2))
    assert load_model(candidate.get_directory()).relation_labels == ["has"]


def test_an_exception_from_the_progress_callback_frees_the_workers(registry):
    def cancel(progress):
        raise InterruptedError

    pipeline = RetrainingPipeline(registry, "news", TrainConfig(**TINY, epochs=100_000))
    with pytest.raises(InterruptedError):
        pipeline.run_retraining(make_corpus(20, ["owns"]), cancel)

    import ray

    assert place_workers(int(ray.cluster_resources()["CPU"])).thread_count == 1
    assert registry.list_versions("news") == []


def test_an_evaluation_job_yields_the_cpu():
    assert run_evaluation_job(os.nice, 0) == min(19, os.nice(0) + BACKGROUND_NICENESS)
    assert run_evaluation_job(os.getenv, "OMP_WAIT_POLICY") == os.getenv(
        "OMP_WAIT_POLICY", "PASSIVE"
    )


def test_the_errors_of_an_evaluation_job_have_no_traceback(tmp_path):
    with pytest.raises(ArcloopError, match="not an arcloop model") as error:
        run_evaluation_job(load_model, tmp_path)
    assert "Traceback" not in str(error.value)
    with pytest.raises(ServiceError, match=r"failed on Ray: ValueError\(.*\)$"):
        run_evaluation_job(int, "x")
