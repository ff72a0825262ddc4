"""Builds the report on a project's suggestions, which the status page shows."""

from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile

from pa_labelstudio.backend_client import SourceStatus
from pa_labelstudio.controller.annotation_sync import AnnotationSnapshot
from pa_labelstudio.labeling_config import Label, LabelKind
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import LabelStatus, SuggestionReport
from pa_labelstudio.submissions import Submission
from pa_model.document import Document
from pa_platform.suggestions.accuracy import build_learning_curve, estimate_accuracy
from pa_platform.suggestions.record import ENSEMBLE_MEMBERS, Source, TaskRecord, iterate_labels
from pa_platform.suggestions.savings import (
    LabelCounts,
    Savings,
    compare_submission,
    summarize_savings,
)
from pa_platform.suggestions.selection import Selection


class ReportBuilder:
    def __init__(self) -> None:
        self._comparisons: dict[int, tuple[Submission, LabelCounts]] = {}
        self._symmetric_labels: frozenset[str] = frozenset()
        self._savings = Savings()
        self._example_counts: dict[Label, int] = {}

    def update_annotations(
        self, connection: Connection, snapshot: AnnotationSnapshot, symmetric_labels: frozenset[str]
    ) -> None:
        if symmetric_labels != self._symmetric_labels:
            self._comparisons, self._symmetric_labels = {}, symmetric_labels
        self._comparisons = {
            submission.annotation_id: (submission, self._compare_submission(submission))
            for submission in _select_submissions(connection, snapshot.submissions)
        }
        self._savings = summarize_savings([counts for _, counts in self._comparisons.values()])
        counts = Counter(label for d in snapshot.documents for label in iterate_labels(d))
        self._example_counts = {
            Label(kind, name): counts[kind.value, name]
            for kind in LabelKind
            for name in sorted(snapshot.config.list_labels(kind))
        }

    def build_report(
        self, records: Sequence[TaskRecord], selection: Selection, status: SourceStatus
    ) -> SuggestionReport:
        def build_label_status(label: Label, example_count: int) -> LabelStatus:
            sources = [source for source, labels in status.labels.items() if label in labels]
            if all(source in sources for source in ENSEMBLE_MEMBERS):
                sources.append(Source.ENSEMBLE)
            shown = selection.find_assessment(label.kind.value, label.name, sources)
            return LabelStatus(label=label, example_count=example_count, shown=shown)

        supported = status.labels.get(Source.TEACHER, self._example_counts)
        return SuggestionReport(
            accuracy={s: found for s in Source if (found := estimate_accuracy(records, s))},
            learning_curve=build_learning_curve(records),
            savings=self._savings,
            labels=[build_label_status(*item) for item in self._example_counts.items()],
            unsupported_labels=[k.name for k in self._example_counts if k not in supported],
            is_teacher_loading=status.is_teacher_loading,
            teacher_error=status.teacher_error,
        )

    def _compare_submission(self, submission: Submission) -> LabelCounts:
        cached = self._comparisons.get(submission.annotation_id)
        if cached and cached[0] is submission:
            return cached[1]
        suggestion = submission.suggestion or Document(text=submission.document.text)
        return compare_submission(submission.document, suggestion, self._symmetric_labels)


def _select_submissions(
    connection: Connection, submissions: Sequence[Submission]
) -> list[Submission]:
    """Return the work done in the editor since arcloop's first suggestion, with one or without."""

    def has_own_suggestion(submission: Submission) -> bool:
        return connection.is_own_version(submission.suggestion_version)

    return [
        submission
        for submission in dropwhile(lambda s: not has_own_suggestion(s), submissions)
        if has_own_suggestion(submission)
        or (submission.suggestion is None and not submission.is_imported)
    ]
