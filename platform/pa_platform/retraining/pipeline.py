"""One retraining: train a candidate, run the gate, and promote the candidate if it passes."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pa_model.config import TrainConfig
from pa_model.document import Document
from pa_model.models.loading import load_model
from pa_model.training.progress import Progress
from pa_platform.compute.evaluation_job import run_evaluation_job
from pa_platform.compute.report import log_report
from pa_platform.compute.training_job import run_training_job, serialize_documents
from pa_platform.compute.training_spec import TrainingJob
from pa_platform.registry.client import Registry
from pa_platform.registry.references import CHAMPION, ModelReference
from pa_platform.registry.retention import prune_versions
from pa_platform.registry.runs import RunLogger
from pa_platform.registry.version import PromotionReason, Version, VersionTag
from pa_platform.retraining.gate import Rival, evaluate_candidate
from pa_platform.retraining.planning import DataSplits, has_validation_set, split_documents
from pa_platform.retraining.renaming import collect_labels
from pa_platform.retraining.result import GateResult, RetrainingResult, describe_gate_result
from pa_platform.retraining.warm_start import (
    StartingPoint,
    choose_starting_point,
    read_trained_on,
)

logger = logging.getLogger(__name__)

BEST = "best"
"""The alias of the version that scored highest on the gate split."""
SEED = "seed"
"""The alias of the latest champion from outside the loop, which cold starts begin from."""
MIN_TEACHER_CHARACTERS = 50_000
"""A model that had fewer of a slow teacher's labels gets another cold start, with more of them."""

type TeacherLabeler = Callable[[Sequence[Document]], list[Document]]
"""Given the training annotations, returns a teacher's predictions for unlabeled texts."""


@dataclass(frozen=True)
class RetrainingPipeline:
    """Retrains the registered model `name`. This process loads no model: Ray jobs do."""

    registry: Registry
    name: str
    config: TrainConfig
    run_training: Callable[..., Version] = run_training_job
    run_evaluation: Callable[..., Any] = run_evaluation_job

    def run_retraining(
        self,
        documents: list[Document],
        on_progress: Callable[[Progress], None],
        renamed_labels: Mapping[str, str] | None = None,
        label_with_teacher: TeacherLabeler | None = None,
    ) -> RetrainingResult:
        """Train, gate and promote on the connected Ray cluster. Blocks until all is done.

        Args:
            documents: All annotations of the project.
            on_progress: Called during training. An exception from it cancels the training.
            renamed_labels: The current name of each label that was renamed, by its old name.
            label_with_teacher: Supplies the teacher's labels that the candidate learns first.

        Raises:
            ArcloopError: A step before the promotion failed. Later failures are only logged.
        """
        # An old name that annotations use again is a label in its own right.
        current_labels = {label for document in documents for label in collect_labels(document)}
        renames = {k: v for k, v in (renamed_labels or {}).items() if k not in current_labels}
        champion = self._find_version(CHAMPION)
        if champion and not champion.is_trained_by_loop:
            self.registry.set_alias(SEED, champion)
        seed = self._find_version(SEED)
        latest = next(reversed(self.registry.list_versions(self.name)), None)
        start = choose_starting_point(documents, self.config, champion, seed, renames, latest)
        splits = split_documents(
            documents,
            read_trained_on(champion) if champion else None,
            _must_be_beaten(champion, seed, start),
        )
        symmetric = tuple(renames.get(label, label) for label in self.config.symmetric)
        if start.version:  # Only an untrained model has something to learn from the teacher.
            label_with_teacher = None
        job = TrainingJob(
            splits.training,
            splits.validation,
            self.config.model_copy(update={"symmetric": symmetric} if symmetric else {}),
            warm_start=start.version.get_directory() if start.version else None,
            is_background=True,
            # A teacher that knew the held-out annotations would pass them on to the candidate.
            teacher_labeled=label_with_teacher(splits.training) if label_with_teacher else [],
        )
        teacher_characters = sum(len(document.text) for document in job.teacher_labeled)
        tags = _build_tags(documents, start, teacher_characters >= MIN_TEACHER_CHARACTERS)
        candidate = self.run_training(self.registry, self.name, job, on_progress, tags)

        gate, promoted = self._gate_and_promote(candidate, splits, seed, start, renames)
        with _log_failure(f"recording the evaluation of {candidate.full_name}"):
            if promoted and gate.is_best and has_validation_set(documents):
                self.registry.set_alias(BEST, candidate)
            self._record_evaluation(candidate, splits, gate)
        with _log_failure(f"pruning the old versions of {self.name}"):
            prune_versions(self.registry, self.name)
        return RetrainingResult(
            version=candidate.number,
            document_count=len(documents),
            cold_start_reason=start.cold_start_reason,
            gate=gate,
            promoted=promoted,
        )

    def _gate_and_promote(
        self,
        candidate: Version,
        splits: DataSplits,
        seed: Version | None,
        start: StartingPoint,
        renames: Mapping[str, str],
    ) -> tuple[GateResult, bool]:
        """Return the gate's result and whether the candidate was promoted."""
        while True:  # Repeats if a user promotes another version during the comparison.
            champion, best = self._find_version(CHAMPION), self._find_version(BEST)
            rivals = {CHAMPION: champion, BEST: None if best == champion else best}
            gate: GateResult = self.run_evaluation(
                _run_gate,
                candidate.get_directory(),
                {alias: version.get_directory() for alias, version in rivals.items() if version},
                _must_be_beaten(champion, seed, start),
                renames,
                splits.held_out or splits.training,
            )
            candidate.set_tag(VersionTag.GATE_REASON, gate.reason.value)
            candidate.set_tag(VersionTag.GATE_DESCRIPTION, describe_gate_result(gate))
            if not gate.passed:
                return gate, False
            if self.registry.promote_if_unchanged(candidate, PromotionReason.GATE, champion):
                return gate, True
            if self.registry.get_state(self.name).is_held:
                return gate, False

    def _record_evaluation(self, candidate: Version, splits: DataSplits, gate: GateResult) -> None:
        assert candidate.run_id is not None
        run = RunLogger(self.registry.tracking, candidate.run_id)
        if gate.scores:
            run.log_metrics({f"gate_{name}": score for name, score in gate.scores.items()})
        if splits.held_out:
            run.log_text(serialize_documents(splits.held_out), "data/gate.jsonl")
        # A report costs another process, and says little about a handful of documents.
        if splits.validation:
            log_report(candidate, splits.held_out, self.run_evaluation)

    def _find_version(self, alias: str) -> Version | None:
        return self.registry.find_version(ModelReference(self.name, alias))


def _must_be_beaten(champion: Version | None, seed: Version | None, start: StartingPoint) -> bool:
    """Return whether the champion was chosen by a user, or knows data that the candidate lacks."""
    if champion is None:
        return False
    if not champion.is_trained_by_loop:
        return True
    return bool(seed and not start.version and read_trained_on(seed) <= read_trained_on(champion))


def _build_tags(
    documents: Sequence[Document], start: StartingPoint, has_teacher_labels: bool
) -> dict[str, str]:
    count_at_cold_start = str(len(documents))
    if start.version and not start.cold_start_reason:
        has_teacher_labels = start.version.has_learned_from_teacher
        if not start.replaces_cold_start:
            count_at_cold_start = start.version.tags[VersionTag.DOCUMENT_COUNT_AT_COLD_START]
    return {
        VersionTag.TRAINED_BY_LOOP: "true",
        VersionTag.LEARNED_FROM_TEACHER: json.dumps(has_teacher_labels),
        VersionTag.HAS_VALIDATION_SET: json.dumps(has_validation_set(documents)),
        VersionTag.DOCUMENT_COUNT_AT_COLD_START: count_at_cold_start,
        VersionTag.STARTED_FROM: start.version.full_name if start.version else "scratch",
    }


def _run_gate(
    candidate_directory: Path,
    rival_directories: Mapping[str, Path],
    must_beat_champion: bool,
    renamed_labels: Mapping[str, str],
    documents: Sequence[Document],
) -> GateResult:
    """The body of the gate's evaluation job."""
    rivals = [
        Rival(
            alias, load_model(directory), must_beat_champion and alias == CHAMPION, renamed_labels
        )
        for alias, directory in rival_directories.items()
    ]
    return evaluate_candidate(load_model(candidate_directory), rivals, documents)


@contextmanager
def _log_failure(step: str) -> Iterator[None]:
    """Log an exception and continue, so that the caller still records the finished retraining."""
    try:
        yield
    except Exception as error:
        logger.warning("%s failed: %s", step, str(error))
