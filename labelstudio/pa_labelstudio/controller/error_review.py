"""Keeps a project's suspected annotation errors current. It loads no model."""

from collections.abc import Sequence
from itertools import chain
from math import ceil

from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.evidence import EvidenceCollector
from pa_labelstudio.controller.evidence_store import EvidenceSource, get_task_id
from pa_labelstudio.labeling_config import LabelingConfig
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.error_report import MAX_LISTED_ERRORS, ErrorReport, TaskError
from pa_labelstudio.projects.store import Project
from pa_labelstudio.submissions import Submission
from pa_model.document import Document
from pa_model.evaluation.annotation_statistics import AnnotationStatistics
from pa_model.evaluation.items import build_item, index_items
from pa_model.evaluation.suspected_errors import find_suspected_errors, rank_errors
from pa_platform.suggestions.record import TaskRecord

MAX_CHARACTERS_PER_STEP = 150_000
"""Bounds the tasks that one step examines, and each sample that statistics are computed on."""
REFIT_FRACTION = 0.2
"""When this fraction of the tasks has changed, all are examined again with new statistics."""


class ErrorReviewer:
    """Examines a task when its annotation or its evidence changes, so a fix removes its error."""

    def __init__(self, project: Project, context: ControllerContext) -> None:
        self._project = project
        self._report = project.recover_record(ErrorReport)
        self.evidence = EvidenceCollector(project, context, self._report)
        self._snapshot: AnnotationSnapshot | None = None
        self._documents: dict[int, Document] = {}
        self._label_inputs: object = None
        self._statistics: dict[EvidenceSource | None, AnnotationStatistics] = {}
        self._change_count = 0
        self._pending_ids: dict[int, None] = {}
        """The last is examined first."""
        self._errors: dict[int, list[TaskError]] = {}
        self._checked_ids: set[int] = set()
        self._is_report_outdated = True

    def update_errors(
        self,
        connection: Connection,
        snapshot: AnnotationSnapshot,
        version: str | None,
        records: Sequence[TaskRecord] = (),
    ) -> None:
        """Examine the next changed tasks, and store the report.

        Args:
            connection: The project's connection.
            snapshot: The current annotations.
            version: The served version, if it is known.
            records: The predictions that were made before each annotation.

        Raises:
            StorageError: A file of the project cannot be read or written.
        """
        number = self.evidence.served_version
        if version and connection.is_own_version(version):
            number = int(version.rpartition("/")[2])
        self._is_report_outdated |= number != self._report.served_version
        changed_ids = self.evidence.collect_changes(number, records) | self._set_snapshot(snapshot)
        self._change_count += len(changed_ids)
        label_inputs = (snapshot.label_config, connection.renames, connection.config.symmetric)
        is_refit_due = self._change_count > REFIT_FRACTION * len(self._documents)
        if is_refit_due or label_inputs != self._label_inputs:
            self._statistics, self._change_count, self._label_inputs = {}, 0, label_inputs
            self._pending_ids = dict.fromkeys(self._documents)
        for task_id in changed_ids:
            self._errors.pop(task_id, None)
            self._checked_ids.discard(task_id)
            self._pending_ids.pop(task_id, None)
            if task_id in self._documents:
                self._pending_ids[task_id] = None
        self._is_report_outdated |= bool(changed_ids or self._pending_ids)
        self._examine_pending_tasks(connection, snapshot.config)
        if self._is_report_outdated:
            self._save_report(snapshot.submissions, connection.get_symmetric_labels())

    def _set_snapshot(self, snapshot: AnnotationSnapshot) -> set[int]:
        """Return the ids of the tasks whose annotation was added, edited or deleted."""
        if snapshot is self._snapshot:
            return set()
        previous_hashes = self._snapshot.hashes if self._snapshot else {}
        self._snapshot, self._is_report_outdated = snapshot, True
        self._documents = {get_task_id(document): document for document in snapshot.documents}
        return {int(task_id) for task_id, _ in previous_hashes.items() ^ snapshot.hashes.items()}

    def _examine_pending_tasks(self, connection: Connection, config: LabelingConfig) -> None:
        batch, character_count = {}, 0
        for task_id in reversed(self._pending_ids):
            if character_count >= MAX_CHARACTERS_PER_STEP:
                break
            batch[task_id] = self._documents[task_id]
            character_count += len(batch[task_id].text)
        predictions = self._load_predictions(list(batch.values()), connection, config)
        for task_id, annotation in batch.items():
            provenance = self.evidence.get_provenance(task_id)
            source = provenance.source if provenance else None
            version = provenance.version if provenance and source is EvidenceSource.TAGGER else None
            statistics = self._get_statistics(source, connection, config)
            errors = find_suspected_errors(annotation, predictions.get(task_id), statistics)
            self._errors.pop(task_id, None)
            if errors:
                self._errors[task_id] = [
                    TaskError(**dict(error), task_id=task_id, version=version) for error in errors
                ]
            if provenance:
                self._checked_ids.add(task_id)
            del self._pending_ids[task_id]

    def _load_predictions(
        self, annotations: Sequence[Document], connection: Connection, config: LabelingConfig
    ) -> dict[int, Document]:
        predictions = self.evidence.load_predictions(annotations)
        for task_id, prediction in predictions.items():
            provenance = self.evidence.get_provenance(task_id)
            assert provenance is not None
            renames = connection.get_renamed_labels(
                f"{connection.name}/{provenance.version}", config
            )
            predictions[task_id] = config.add_former_names(renames).resolve_labels(prediction)
        return predictions

    def _get_statistics(
        self, source: EvidenceSource | None, connection: Connection, config: LabelingConfig
    ) -> AnnotationStatistics:
        """Each source has its own, because their scores are not comparable."""
        if source not in self._statistics:
            own, others = list[Document](), list[Document]()
            for task_id, document in self._documents.items():
                provenance = self.evidence.get_provenance(task_id)
                (own if provenance and provenance.source is source else others).append(document)
            own = _sample_evenly(own)
            predictions = self._load_predictions(own, connection, config)
            self._statistics[source] = AnnotationStatistics(
                ((d, predictions.get(get_task_id(d))) for d in (*own, *_sample_evenly(others))),
                connection.get_symmetric_labels(),
            )
        return self._statistics[source]

    def _save_report(self, submissions: Sequence[Submission], symmetric: set[str]) -> None:
        errors = rank_errors(chain.from_iterable(self._errors.values()), MAX_LISTED_ERRORS)
        task_ids = {error.task_id for error in errors}
        voting = [s for s in submissions if s.task_id in task_ids and s.is_voting]
        report = ErrorReport(
            errors=[_add_annotators(error, voting, symmetric) for error in errors],
            annotated_count=len(self._documents),
            checked_count=len(self._checked_ids),
            served_version=self.evidence.served_version,
            withdrawn_versions=self.evidence.withdrawn_versions,
        )
        if report != self._report:
            self._project.save_record(report)
        self._report, self._is_report_outdated = report, False


def _sample_evenly(documents: list[Document]) -> list[Document]:
    character_count = sum(len(document.text) for document in documents)
    return documents[:: max(1, ceil(character_count / MAX_CHARACTERS_PER_STEP))]


def _add_annotators(
    error: TaskError, submissions: Sequence[Submission], symmetric: set[str]
) -> TaskError:
    """Name those who annotated the suspected item, or who left out the missing one."""

    def has_error(document: Document) -> bool:
        items = [build_item(document.text, key) for key in index_items(document, symmetric)]
        return error.annotated in items if error.annotated else error.expected not in items

    voters = [submission for submission in submissions if submission.task_id == error.task_id]
    names = (voter.annotator for voter in voters if len(voters) == 1 or has_error(voter.document))
    return error.model_copy(update={"annotators": list(dict.fromkeys(names))})
