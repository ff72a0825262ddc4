"""Reads a project's annotations from Label Studio when they may have changed."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.task_cache import TaskCache
from pa_labelstudio.labeling_config import LabelingConfig, parse_config
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import AnnotationSummary, UnknownLabel
from pa_labelstudio.projects.store import Project, Signal
from pa_labelstudio.projects.task_reader import AnnotatedTask, TaskReader, read_unlabeled_documents
from pa_labelstudio.review import find_unlabeled_relations
from pa_labelstudio.status.messages import describe_unknown_label
from pa_labelstudio.submissions import Submission
from pa_model.document import Document
from pa_model.escaping import escape_control_characters
from pa_model.evaluation.agreement import AgreementTracker
from pa_model.formats.notes import format_list

logger = logging.getLogger(__name__)

DEBOUNCE_SECONDS = 2
MAX_DEBOUNCE_SECONDS = 30
RELOAD_SECONDS = 24 * 3600
"""Some of Label Studio's bulk actions change annotations without changing any timestamp."""
MAX_LISTED_DISAGREEMENTS = 50
MAX_LISTED_NOTES = 10


@dataclass(frozen=True)
class AnnotationSnapshot:
    """A new one is built only when the annotations or the labeling config have changed."""

    config: LabelingConfig
    label_config: str
    """The XML of `config`."""
    documents: list[Document]
    """The consensus of each annotated task, with the task's id, in the order of annotation."""
    hashes: dict[str, str]
    submissions: list[Submission]
    """Each person's annotations, oldest first. An unchanged one stays the same object."""
    revision: int
    unknown_labels: list[UnknownLabel]
    other_predictions: dict[str, dict[str, Document]]
    """The predictions of other sources than this project's model, by version and task id."""
    change_time: float
    """When the annotations were first read in this state."""
    request_time: float
    """The time of the last Start Training request before the read."""

    @property
    def has_entities(self) -> bool:
        return any(document.entities for document in self.documents)


class AnnotationSync:
    """Webhooks are only hints: it reads after a burst of them, and every `poll_seconds`."""

    def __init__(self, project: Project, context: ControllerContext) -> None:
        self._project, self._context = project, context
        self.snapshot: AnnotationSnapshot | None = None
        self._cache, self._agreement = TaskCache(context.clock), AgreementTracker(())
        self._parsing_inputs: object = None
        self._summary_inputs: object = None
        self._read_time = self._reload_time = self._read_signal_time = 0.0

    @property
    def has_unread_changes(self) -> bool:
        return self._project.get_signal_time(Signal.CHANGED) != self._read_signal_time

    def sync_annotations(self, connection: Connection) -> None:
        """Update `snapshot` if a read is due.

        Raises:
            ArcloopError: A request failed, or the labeling config is not supported.
        """
        request_time = self._project.get_signal_time(Signal.TRAINING_REQUESTED)
        previous = self.snapshot
        if previous and previous.request_time == request_time and not self._is_read_due():
            return
        start_time = self._context.clock()
        signal_time = self._project.get_signal_time(Signal.CHANGED)
        client = self._context.create_client(connection)
        label_config = connection.fetch_project(client).label_config or ""
        self._update_cache(TaskReader(client, connection, parse_config(label_config)), start_time)

        symmetric = connection.get_symmetric_labels()
        summary_inputs = (self._cache.revision, label_config, symmetric)
        if previous is None or summary_inputs != self._summary_inputs:
            snapshot = self._build_snapshot(label_config, start_time, request_time)
            self._project.save_record(self._build_summary(snapshot, symmetric))
            self.snapshot, self._summary_inputs = snapshot, summary_inputs
            _log_new_unknown_labels(connection.name, previous, snapshot)
        elif previous.request_time != request_time:
            self.snapshot = replace(previous, request_time=request_time)
        self._read_time, self._read_signal_time = start_time, signal_time

    def read_unlabeled_documents(self, connection: Connection, limit: int) -> list[Document]:
        """Return the texts of the next `limit` unannotated tasks. Any thread can call it.

        Raises:
            ArcloopError: A request failed, or the labeling config is not supported.
        """
        client = self._context.create_client(connection)
        config = parse_config(connection.fetch_project(client).label_config or "")
        return read_unlabeled_documents(client, config, limit)

    def _is_read_due(self) -> bool:
        now = self._context.clock()
        elapsed = now - self._read_time
        if not self.has_unread_changes:
            return elapsed > self._context.settings.poll_seconds
        has_burst_ended = now - self._project.get_signal_time(Signal.CHANGED) > DEBOUNCE_SECONDS
        return has_burst_ended or elapsed > MAX_DEBOUNCE_SECONDS

    def _update_cache(self, reader: TaskReader, now: float) -> None:
        parsing_inputs = (reader.config, reader.connection.ignored_labels)
        if parsing_inputs == self._parsing_inputs and now < self._reload_time + RELOAD_SECONDS:
            self._cache.update_tasks(reader)
        else:
            self._cache.reload_tasks(reader)
            self._parsing_inputs, self._reload_time = parsing_inputs, now

    def _build_snapshot(
        self, label_config: str, start_time: float, request_time: float
    ) -> AnnotationSnapshot:
        tasks, previous = self._cache.tasks, self.snapshot
        submissions = sorted(
            (submission for task in tasks.values() for submission in task.submissions),
            key=lambda submission: (submission.created_at, submission.annotation_id),
        )
        task_ids = dict.fromkeys([*(submission.task_id for submission in submissions), *tasks])
        documents = {i: document for i in task_ids if (document := tasks[i].consensus) is not None}
        hashes = {str(task_id): tasks[task_id].annotation_hash for task_id in documents}
        other_predictions: dict[str, dict[str, Document]] = defaultdict(dict)
        for task in tasks.values():
            for version, prediction in task.other_predictions.items():
                other_predictions[version][str(task.id)] = prediction
        label_counts = Counter(label for task in tasks.values() for label in task.unknown_labels)
        is_unchanged = previous is not None and previous.hashes == hashes
        return AnnotationSnapshot(
            config=parse_config(label_config),
            label_config=label_config,
            documents=list(documents.values()),
            hashes=hashes,
            submissions=submissions,
            revision=previous.revision + 1 if previous else 1,
            unknown_labels=[
                UnknownLabel(label=label, task_count=count)
                for label, count in sorted(label_counts.items())
            ],
            other_predictions=dict(other_predictions),
            change_time=previous.change_time if previous and is_unchanged else start_time,
            request_time=request_time,
        )

    def _build_summary(
        self, snapshot: AnnotationSnapshot, symmetric: set[str]
    ) -> AnnotationSummary:
        if symmetric != set(self._agreement.symmetric):
            self._agreement = AgreementTracker(symmetric)
        self._agreement.set_annotations(snapshot.submissions)
        return AnnotationSummary(
            annotated_count=len(snapshot.documents),
            agreement=self._agreement.build_report(max_disagreements=MAX_LISTED_DISAGREEMENTS),
            unlabeled_relations=find_unlabeled_relations(snapshot.documents),
            unknown_labels=snapshot.unknown_labels,
            notes=_summarize_notes(list(self._cache.tasks.values())),
        )


def _summarize_notes(tasks: Sequence[AnnotatedTask]) -> str:
    locations_by_kind: dict[str, list[str]] = defaultdict(list)
    for task in tasks:
        for kind, locations in task.notes.by_kind.items():
            locations_by_kind[kind] += locations
    lines = []
    for kind, locations in sorted(locations_by_kind.items()):
        examples = format_list(locations[:MAX_LISTED_NOTES], len(locations))
        lines += [f"{kind}: {len(locations):,}", *examples]
    return "\n".join(map(escape_control_characters, lines))


def _log_new_unknown_labels(
    name: str, previous: AnnotationSnapshot | None, snapshot: AnnotationSnapshot
) -> None:
    reported_labels = {unknown.label for unknown in previous.unknown_labels} if previous else ()
    for unknown in snapshot.unknown_labels:
        if unknown.label not in reported_labels:
            logger.warning("%s: %s", name, describe_unknown_label(name, unknown))
