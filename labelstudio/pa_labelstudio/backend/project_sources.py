"""Runs a connected project's sources for one request. Each method blocks until its deadline."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from pa_labelstudio.backend.project_state import Teachers
from pa_labelstudio.backend.project_tagger import ProjectTagger
from pa_labelstudio.backend.teacher_runner import (
    Deadline,
    TeacherFailureError,
    TeacherTimeoutError,
    TimedTeacher,
)
from pa_labelstudio.backend_client import ScoredTask, SourceStatus
from pa_labelstudio.labeling_config import Label, LabelKind
from pa_model.document import Document
from pa_model.labels import LocalTeacherConfig
from pa_model.training.distillation import is_teacher_useful
from pa_platform.grouping import group_by_cost
from pa_platform.suggestions.record import Retest, Source
from pa_platform.suggestions.retest import retest_texts
from pa_platform.suggestions.selection import Selection
from pa_platform.suggestions.suggester import SourceModel, Suggester
from pa_serve.batching import MAX_BATCH_COST

TEACHER_BATCH_CHARACTERS = 300
"""About a second of the local teacher, so that projects take turns."""


@dataclass(frozen=True)
class ProjectSources:
    version: str
    tagger: ProjectTagger | None
    teachers: Teachers
    selection: Selection

    def suggest_until_deadline(self, texts: Sequence[str], deadline: Deadline) -> list[Document]:
        """Return suggestions for a prefix of `texts`. A teacher that has failed is left out."""
        suggester = self._create_suggester(self.teachers, deadline)
        uses_teacher = suggester.is_selected(Source.TEACHER)
        batch_size = TEACHER_BATCH_CHARACTERS if uses_teacher else MAX_BATCH_COST
        suggestions: list[Document] = []
        for batch in group_by_cost(texts, len, batch_size):
            try:
                suggestions += suggester.suggest_annotations(batch)
            except TeacherFailureError:
                suggestions += self.suggest_without_teacher(batch)
            except TeacherTimeoutError:
                break
            if not deadline.remaining_seconds:
                break
        return suggestions

    def suggest_without_teacher(self, texts: Sequence[str]) -> list[Document]:
        return self._create_suggester(self.teachers, None).suggest_annotations(texts)

    def score_task(self, task: Document, deadline: Deadline) -> ScoredTask:
        """Predict an annotated task with sources that know only the annotations before it."""
        known = self.teachers.annotations
        is_known = any(annotation.id == task.id for annotation in known)
        earlier = list(takewhile(lambda d: d.id != task.id, known)) if is_known else []
        teachers, predictions = self.teachers.with_annotations(earlier), None
        if not self.teachers.has_backlog:
            with suppress(TeacherFailureError, TeacherTimeoutError):
                suggester = self._create_suggester(teachers, deadline)
                predictions = suggester.predict_for_record(task.text, earlier)
        is_complete = predictions is not None
        if predictions is None:
            suggester = self._create_suggester(teachers, None)
            predictions = suggester.predict_for_record(task.text, earlier)
        return ScoredTask(
            predictions=predictions,
            tagger_version=self.version if self.tagger else None,
            is_complete=is_complete,
        )

    def retest_texts(self, texts: Sequence[str]) -> list[Retest | None]:
        return (
            retest_texts(self.tagger, self.version, texts) if self.tagger else [None] * len(texts)
        )

    def label_texts(
        self, texts: Sequence[str], training_ids: Collection[object], deadline: Deadline
    ) -> list[Document]:
        """Return the teacher's predictions for a prefix of `texts`, or [] if they would not help.

        Args:
            texts: The result of `select_unlabeled`.
            training_ids: The tasks whose annotations the teacher may use.
            deadline: When to stop.
        """
        if self.teachers.has_backlog:
            return []
        teacher, run_call = self.teachers.teacher, self.teachers.runner.run_call
        training = [document for document in teacher.annotations if document.id in training_ids]
        labeled: list[Document] = []
        with suppress(TeacherFailureError, TeacherTimeoutError):
            if run_call(partial(is_teacher_useful, teacher, training), deadline):
                extract = teacher.with_annotations(training).extract
                for batch in group_by_cost(texts, len, TEACHER_BATCH_CHARACTERS):
                    labeled += run_call(partial(extract, batch), deadline)
        return [document for document in labeled if document.annotated]

    def get_status(self, deadline: Deadline) -> SourceStatus:
        """Return the labels that each source can predict. Until `deadline`, prepare the teacher."""
        teacher, dictionary = self.teachers.teacher, self.teachers.dictionary
        labels = {Source.DICTIONARY: _list_labels(dictionary, dictionary.unsupported_labels)}
        if self.tagger:
            labels[Source.TAGGER] = _list_labels(self.tagger, ())
        with suppress(TeacherFailureError, TeacherTimeoutError):
            unsupported = self.teachers.runner.run_call(self._check_teacher, deadline)
            labels[Source.TEACHER] = _list_labels(teacher, unsupported)
            learn_chunk = partial(self.teachers.backlog.learn_chunk, self.teachers.annotations)
            while self.teachers.runner.run_call(learn_chunk, deadline):
                pass
        return SourceStatus(
            labels=labels,
            teacher_error=self.teachers.runner.error,
            has_backlog=self.teachers.has_backlog,
        )

    def _check_teacher(self) -> list[str]:
        """Return the teacher's unsupported labels."""
        teacher = self.teachers.teacher
        is_local = isinstance(teacher.labels.teacher, LocalTeacherConfig)
        # A project's first task must not wait for the networks to download.
        self.teachers.runner.probe_teacher(teacher, should_preload=is_local and not self.tagger)
        return teacher.unsupported_labels

    def _create_suggester(self, teachers: Teachers, deadline: Deadline | None) -> Suggester:
        """Without a `deadline`, the teacher is left out."""
        models: dict[Source, SourceModel] = {Source.DICTIONARY: teachers.dictionary}
        if deadline:
            models[Source.TEACHER] = TimedTeacher(teachers.teacher, teachers.runner, deadline)
        if self.tagger:
            models[Source.TAGGER] = self.tagger
        return Suggester(models, self.selection)


def _list_labels(model: SourceModel, unsupported: Collection[str]) -> list[Label]:
    labels = [Label(LabelKind.ENTITY, name) for name in model.entity_labels]
    labels += [Label(LabelKind.RELATION, name) for name in model.relation_labels]
    return [label for label in labels if label.name not in unsupported]
