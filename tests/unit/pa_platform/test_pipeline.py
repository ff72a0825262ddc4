"""The pipeline on a real SQLite registry, with stubs for training and for Ray."""

import pickle
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.corpus import make_corpus
from support.stub_model import StubModel

from pa_model.config import TrainConfig, resolve_config
from pa_model.errors import ServiceError
from pa_platform.registry.packaging import MODEL_DATA_PATH
from pa_platform.registry.references import ModelReference
from pa_platform.registry.runs import start_run
from pa_platform.registry.version import PromotionReason
from pa_platform.retraining import pipeline as pipeline_module
from pa_platform.retraining import warm_start
from pa_platform.retraining.pipeline import RetrainingPipeline
from pa_platform.retraining.renaming import collect_labels, rename_labels
from pa_platform.retraining.result import ColdStartReason, GateReason, describe_result

DOCUMENTS = make_corpus(600, ["owns"])
CONFIG = TrainConfig(preset="fast")


def load_stub(directory):
    return pickle.loads((directory / "stub").read_bytes())


class Project:
    def __init__(self, registry, directory):
        self.registry, self._directory = registry, directory
        self.jobs, self.errors = [], []
        self.pipeline = RetrainingPipeline(registry, "news", CONFIG, self._train, self._evaluate)
        self.before_evaluation = lambda: None
        registry.tracking.client.create_registered_model("news")

    def run_retraining(self, documents, **options):
        return self.pipeline.run_retraining(documents, lambda _: None, **options)

    def add_outside_champion(self, errors=()):
        version = self._register(make_corpus(50, ["owns"], seed=9), CONFIG, errors, None, {})
        self.registry.promote_version(version, PromotionReason.MANUAL)

    def get_version(self, number):
        return self.registry.resolve_version(ModelReference("news", version=number))

    def get_aliases(self):
        return self.registry.get_state("news").aliases

    def _train(self, registry, name, job, on_progress, tags):
        self.jobs.append(job)
        documents = job.documents + job.validation_documents
        return self._register(documents, job.config, self.errors, job.warm_start, tags)

    def _evaluate(self, function, *arguments):
        self.before_evaluation()
        return function(*arguments)

    def _register(self, documents, config, errors, ancestor, tags):
        model = StubModel(errors, trained_on=documents)
        model.trained_on |= load_stub(ancestor).trained_on if ancestor else set()
        model.config, model.relation_labels = resolve_config(config, documents), []
        model.entity_labels = [label for d in documents for label in collect_labels(d)]
        run_id = start_run(self.registry.tracking, "news", tags).run_id
        directory = self._directory / run_id / MODEL_DATA_PATH
        directory.mkdir(parents=True)
        (directory / "stub").write_bytes(pickle.dumps(model))
        source = (self._directory / run_id).as_uri()
        version = self.registry.tracking.client.create_model_version("news", source, run_id, tags)
        return self.get_version(int(version.version))


@pytest.fixture
def project(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline_module, "load_model", load_stub)
    monkeypatch.setattr(pipeline_module, "log_report", lambda *arguments: None)
    monkeypatch.setattr(warm_start, "read_manifest", load_stub)
    return Project(registry, tmp_path)


def test_a_small_project_is_promoted_at_every_retraining_after_a_comparison(project):
    results = [project.run_retraining(DOCUMENTS[:count]) for count in (10, 15, 20, 25)]

    assert all(result.promoted for result in results)
    assert [result.gate.document_count for result in results] == [0, 5, 5, 5]
    assert [len(job.documents) for job in project.jobs] == [10, 10, 15, 20]
    assert [result.cold_start_reason for result in results] == [
        ColdStartReason.FIRST_MODEL,
        None,
        ColdStartReason.DATA_DOUBLED,
        None,
    ]
    assert project.jobs[1].warm_start == project.get_version(1).get_directory()
    assert "not shown worse than the champion on 5" in project.get_version(4).describe_promotion()


@pytest.mark.parametrize(("label_count", "expected_counts"), [(3000, [3000, 0, 0]), (9, [9, 0, 9])])
def test_the_teacher_teaches_only_a_cold_start_and_a_fully_taught_student_is_kept_on_doubling(
    project, label_count, expected_counts
):
    def label_with_teacher(training):
        assert training == DOCUMENTS[:10] or len(training) == 15
        return DOCUMENTS[-1:] * label_count

    for count in (10, 15, 20):
        project.run_retraining(DOCUMENTS[:count], label_with_teacher=label_with_teacher)

    assert [len(job.teacher_labeled) for job in project.jobs] == expected_counts


def test_a_rejected_cold_start_is_followed_by_warm_starts(project):
    project.run_retraining(DOCUMENTS[:20])
    project.errors = DOCUMENTS
    rejected = project.run_retraining(DOCUMENTS[:40])
    project.errors = []

    following = [project.run_retraining(DOCUMENTS[:count]) for count in (50, 60)]

    assert (rejected.cold_start_reason, rejected.promoted) == (ColdStartReason.DATA_DOUBLED, False)
    assert [(r.cold_start_reason, r.promoted) for r in following] == [(None, True)] * 2


def test_a_worse_candidate_is_rejected(project):
    project.run_retraining(DOCUMENTS[:20])
    project.errors = DOCUMENTS

    result = project.run_retraining(DOCUMENTS[:25])

    assert (result.gate.reason, project.get_aliases()) == (GateReason.WORSE, {"champion": 1})


def test_a_candidate_that_cannot_be_compared_is_not_promoted(project):
    project.run_retraining(DOCUMENTS[:10])
    result = project.run_retraining(DOCUMENTS[:12])
    assert not result.promoted and "`arcloop promote`" in describe_result(result)


def test_ten_annotations_do_not_displace_a_model_from_outside(project):
    project.add_outside_champion()

    reasons = [project.run_retraining(DOCUMENTS[:count]).gate.reason for count in (10, 20)]

    assert reasons == [GateReason.INSUFFICIENT_EVIDENCE, GateReason.NOT_BETTER]
    assert project.get_aliases() == {"champion": 1, "seed": 1}
    assert {job.warm_start for job in project.jobs} == {project.get_version(1).get_directory()}


def test_a_model_from_outside_is_displaced_once_it_is_beaten(project):
    project.add_outside_champion(errors=DOCUMENTS)
    assert project.run_retraining(DOCUMENTS[:20]).gate.reason is GateReason.BETTER
    assert project.get_aliases() == {"champion": 2, "seed": 1}


def test_a_changed_preset_starts_cold_and_must_beat_a_descendant_of_the_seed(project):
    project.add_outside_champion(errors=DOCUMENTS)
    project.run_retraining(DOCUMENTS[:20])
    project.pipeline = replace(project.pipeline, config=TrainConfig(preset="small"))

    result = project.run_retraining(DOCUMENTS[:25])

    assert result.cold_start_reason is ColdStartReason.ARCHITECTURE_CHANGED
    assert (project.jobs[-1].warm_start, project.jobs[-1].config.preset) == (None, "small")
    assert result.gate.reason is GateReason.NOT_BETTER


def test_a_renamed_label_is_not_inherited(project):
    project.run_retraining(DOCUMENTS[:20])
    renames = {"owns": "has"}
    project.pipeline = replace(
        project.pipeline, config=TrainConfig(symmetric=["owns"], preset="fast")
    )
    renamed = [rename_labels(document, renames) for document in DOCUMENTS[:25]]

    first, second = (project.run_retraining(renamed[:n], renamed_labels=renames) for n in (20, 25))

    assert (first.cold_start_reason, first.promoted) == (ColdStartReason.LABELS_RENAMED, True)
    assert (project.jobs[1].warm_start, project.jobs[1].config.symmetric) == (None, ("has",))
    assert second.cold_start_reason is None


def test_an_old_label_that_is_used_again_is_not_renamed(project):
    project.run_retraining(DOCUMENTS[:20])
    result = project.run_retraining(DOCUMENTS[:25], renamed_labels={"owns": "has"})
    assert result.cold_start_reason is None and result.gate.scores["champion_relation_f1"] == 1


def test_deletions_and_the_first_validation_set_start_cold(project):
    project.run_retraining(DOCUMENTS[:300])

    deleted, validated = (
        project.run_retraining(DOCUMENTS[20:300]),
        project.run_retraining(DOCUMENTS[20:]),
    )

    assert deleted.cold_start_reason is ColdStartReason.ANNOTATIONS_DELETED
    assert validated.cold_start_reason is ColdStartReason.VALIDATION_SET_AVAILABLE
    assert project.get_aliases() == {"champion": 3, "best": 3}


def test_a_rollback_holds_the_champion(project):
    project.run_retraining(DOCUMENTS[:20])
    project.run_retraining(DOCUMENTS[:25])
    project.registry.roll_back("news")

    result = project.run_retraining(DOCUMENTS[:30])

    assert result.gate.passed and "a rollback holds" in describe_result(result)
    assert project.get_aliases() == {"champion": 1}


def test_a_champion_promoted_during_the_gate_is_compared_too(project):
    project.run_retraining(DOCUMENTS[:20])
    pending = [project.add_outside_champion]
    project.before_evaluation = lambda: pending and pending.pop()()

    result = project.run_retraining(DOCUMENTS[:25])

    assert not result.promoted and project.get_aliases() == {"champion": 3}


def test_errors_after_the_promotion_are_logged_and_the_result_is_returned(project, monkeypatch):
    def raise_error(*arguments):
        raise ServiceError("MLflow is down")

    warnings = []
    logger = SimpleNamespace(warning=lambda *arguments: warnings.append(arguments))
    for name, value in [
        ("log_report", raise_error),
        ("prune_versions", raise_error),
        ("logger", logger),
    ]:
        monkeypatch.setattr(pipeline_module, name, value)

    assert project.run_retraining(DOCUMENTS).promoted
    assert len(warnings) == 2
