"""Obtains, for each annotated task, a prediction by a model that was not trained on it."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property

from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.evidence_store import (
    EvidenceSource,
    EvidenceStore,
    Provenance,
    get_task_id,
)
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.error_report import ErrorReport
from pa_labelstudio.projects.state import RetrainingHistory
from pa_labelstudio.projects.store import Project
from pa_model.document import Document
from pa_model.evaluation.folds import Fold, estimate_training_count, plan_fold
from pa_platform.retraining.queue import Job
from pa_platform.suggestions.record import Source, TaskRecord, count_items

logger = logging.getLogger(__name__)

EXTERNAL_TRAINING_COUNT = 50
"""A teacher, or a model from outside the project, counts as trained on this many documents."""
MIN_TRAINING_ITEMS = 50
"""The entities and relations that a fold must be able to train on."""
REFRESH_FACTOR = 3
"""A prediction is replaced once a fold can train on this many times its model's documents."""
MIN_TARGET_FRACTION = 0.2
SMALL_FOLD_INTERVAL_SECONDS = 3600
"""A fold costs the same for any number of targets, so a smaller fraction waits this long."""


class EvidenceCollector:
    """Takes the predictions that preceded each annotation, and cross-fits the other tasks."""

    def __init__(self, project: Project, context: ControllerContext, report: ErrorReport) -> None:
        self._project, self._context = project, context
        self.served_version = report.served_version
        self.withdrawn_versions = report.withdrawn_versions
        self._changed_task_ids: set[int] = set()
        self._seen_records: dict[object, TaskRecord] = {}
        self._job: Job | None = None
        self._job_results: list[tuple[Provenance, Document]] = []
        self._planning_inputs: object = None
        self._small_fold_time = 0.0

    def get_provenance(self, task_id: int) -> Provenance | None:
        """Return the origin of the task's prediction, or None if it has no usable one."""
        provenance = self._store.provenances.get(task_id)
        return None if provenance is None or self._is_withdrawn(provenance) else provenance

    def load_predictions(self, annotations: Iterable[Document]) -> dict[int, Document]:
        """Return the usable predictions by task id, with the label names of their time."""
        usable = (d for d in annotations if self.get_provenance(get_task_id(d)))
        return self._store.load_predictions(usable)

    def collect_changes(self, version: int, records: Sequence[TaskRecord]) -> set[int]:
        """Store new predictions, and return the ids of the tasks whose evidence has changed.

        Args:
            version: The served version's number.
            records: The predictions that were made before each annotation.

        Raises:
            StorageError: The store cannot be read or written.
        """
        if version != self.served_version:
            self._set_served_version(version)
        if self._job and self._job.is_done and self._job_results:
            self._save_predictions(self._job_results)
            self._job_results = []
        # A record is replaced when it changes, as when a slow teacher's prediction is added.
        if new_records := [r for r in records if self._seen_records.get(r.annotation.id) is not r]:
            results = self._project.load_record(RetrainingHistory).results
            counts = {result.version: result.document_count for result in results}
            selected = (self._select_prediction(record, counts) for record in new_records)
            self._save_predictions(list(filter(None, selected)))
            self._seen_records = {record.annotation.id: record for record in records}
        changed_task_ids, self._changed_task_ids = self._changed_task_ids, set()
        return changed_task_ids

    def schedule_cross_fitting(self, connection: Connection, snapshot: AnnotationSnapshot) -> None:
        """Queue one fold if tasks lack a good prediction, and the annotations are idle.

        Raises:
            Exception: What the last fold raised.
        """
        if self._job and (not self._job.is_done or self._job_results):
            return
        job, self._job, now = self._job, None, self._context.clock()
        if job:
            self._planning_inputs = None
            if job.error:
                raise job.error
        accepts_small_fold = now >= self._small_fold_time
        inputs = (snapshot.revision, self.withdrawn_versions, accepts_small_fold)
        is_idle = now - snapshot.change_time > self._context.settings.idle_seconds
        if not is_idle or snapshot.unknown_labels or inputs == self._planning_inputs:
            return
        self._planning_inputs = inputs
        if fold := self._plan_fold(snapshot.documents, accepts_small_fold):
            self._small_fold_time = now + SMALL_FOLD_INTERVAL_SECONDS
            # The nominal count keeps a fold with many repeated texts from being due again at once.
            count = max(len(fold.training), estimate_training_count(snapshot.documents))
            self._submit_fold(connection, fold, count)

    def cancel_job(self) -> None:
        if self._job:
            self._job.cancel()

    @cached_property
    def _store(self) -> EvidenceStore:
        return EvidenceStore(self._project.directory)

    def _is_withdrawn(self, provenance: Provenance) -> bool:
        is_tagger = provenance.source is EvidenceSource.TAGGER
        return is_tagger and provenance.version in self.withdrawn_versions

    def _set_served_version(self, version: int) -> None:
        rolled_back = range(version + 1, self.served_version + 1)
        withdrawn = self.withdrawn_versions.union(rolled_back) - {version}
        if changed_versions := withdrawn ^ self.withdrawn_versions:
            provenances = self._store.provenances.items()
            self._changed_task_ids |= {i for i, p in provenances if p.version in changed_versions}
            self._seen_records = {}
        self.served_version, self.withdrawn_versions = version, withdrawn

    def _select_prediction(
        self, record: TaskRecord, training_counts: dict[int, int]
    ) -> tuple[Provenance, Document] | None:
        """Return the record's best prediction, if it is better than the stored one."""
        version = int((record.tagger_version or "0").rpartition("/")[2])
        tagger_count = training_counts.get(version, EXTERNAL_TRAINING_COUNT)
        provenances = {
            Source.TAGGER: Provenance(EvidenceSource.TAGGER, version, tagger_count),
            Source.TEACHER: Provenance(EvidenceSource.TEACHER, version, EXTERNAL_TRAINING_COUNT),
        }
        stored = self.get_provenance(get_task_id(record.annotation))
        candidates = [
            (provenance, prediction.model_copy(update={"id": record.annotation.id}))
            for source, provenance in provenances.items()
            if (prediction := record.predictions.by_source.get(source))
            and not self._is_withdrawn(provenance)
            and (stored is None or provenance.training_count > stored.training_count)
        ]
        return max(candidates, key=lambda candidate: candidate[0].training_count, default=None)

    def _save_predictions(self, predictions: Sequence[tuple[Provenance, Document]]) -> None:
        self._store.save_predictions(predictions)
        self._changed_task_ids.update(get_task_id(document) for _, document in predictions)

    def _plan_fold(self, documents: Sequence[Document], accepts_small_fold: bool) -> Fold | None:
        available_count = estimate_training_count(documents)
        targets = [
            document
            for document in documents
            if (provenance := self.get_provenance(get_task_id(document))) is None
            or REFRESH_FACTOR * provenance.training_count <= available_count
        ]
        is_small = len(targets) < MIN_TARGET_FRACTION * len(documents)
        if not targets or (is_small and not accepts_small_fold):
            return None
        fold = plan_fold(documents, targets)
        return fold if sum(map(count_items, fold.training)) >= MIN_TRAINING_ITEMS else None

    def _submit_fold(self, connection: Connection, fold: Fold, training_count: int) -> None:
        symmetric = tuple(sorted(connection.get_symmetric_labels()))
        config = connection.config.model_copy(update={"symmetric": symmetric})
        provenance = Provenance(EvidenceSource.CROSS_FITTING, self.served_version, training_count)

        def run_fold(job: Job) -> None:
            count = len(fold.held_out)
            logger.info("%s: checking %s annotations for errors", connection.name, f"{count:,}")
            predictions = self._context.jobs.run_cross_fitting(fold, config)
            self._job_results = [(provenance, prediction) for prediction in predictions]

        self._job = self._context.queue.submit_job(run_fold)
