"""Runs the loop's own suggester, records and retraining policy with a simulated annotator."""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from benchmarks.replay.annotator import correct_suggestion
from pa_labelstudio.suggestions import compute_task_score
from pa_model.document import Document
from pa_model.models.protocol import Model
from pa_model.models.teachers.teacher import Teacher
from pa_model.training.distillation import label_with_teacher
from pa_platform.retraining.pipeline import TeacherLabeler
from pa_platform.retraining.policy import is_retraining_due
from pa_platform.suggestions.known_annotations import select_known_annotations
from pa_platform.suggestions.record import Source, TaskRecord
from pa_platform.suggestions.retest import retest_texts, select_retest_records
from pa_platform.suggestions.selection import fit_selection
from pa_platform.suggestions.suggester import Suggester

logger = logging.getLogger("pa_cli.replay")  # `configure_logging` prints those under pa_cli.

type Retrain = Callable[[list[Document], TeacherLabeler], tuple[str, Model] | None]
"""Returns the name and the model of a new champion, or None if the candidate was rejected."""


class Order(StrEnum):
    PROJECT = "project"
    """The project's own order, which is the loop's default."""
    UNCERTAINTY = "uncertainty"
    RANDOM = "random"
    """The same as PROJECT, because the corpus is shuffled first."""


@dataclass(kw_only=True)
class Simulation:
    backlog: list[Document]
    """The gold documents of the tasks that are not annotated yet, each with a distinct id."""
    teacher: Teacher
    dictionary: Teacher
    retrain: Retrain
    task_count: int
    """The number of tasks to annotate. The rest of the backlog stays unlabeled."""
    pool_size: int
    order: Order = Order.PROJECT
    accept_wrong_rate: float = 0.0
    symmetric_labels: frozenset[str] = frozenset()
    on_record: Callable[[TaskRecord], None] = lambda record: None
    """Called with each new record, and again after each retest of it."""
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    gold: list[Document] = field(default_factory=list, init=False)
    records: list[TaskRecord] = field(default_factory=list, init=False)
    champion: tuple[str, Model] | None = field(default=None, init=False)
    retraining_count: int = field(default=0, init=False)
    promotion_count: int = field(default=0, init=False)

    def annotate_tasks(self) -> Iterator[bool]:
        """Annotate each task, and yield whether it is the last before a retraining or the end."""
        trained_count = sorted_count = 0
        while len(self.records) < self.task_count:
            if self.order is Order.UNCERTAINTY and not sorted_count:
                sorted_count = self._sort_pool()
            self._annotate_task(self.backlog.pop(0))
            sorted_count -= 1
            annotations = [record.annotation for record in self.records]
            is_last = len(annotations) == self.task_count
            is_due = any(annotation.entities for annotation in annotations) and is_retraining_due(
                trained_count, len(annotations) - trained_count, annotations
            )
            yield is_due or is_last
            if is_due and not is_last:
                trained_count = len(annotations)
                self.retraining_count += 1
                if champion := self.retrain(annotations, self._label_pool):
                    self.champion, sorted_count = champion, 0
                    self.promotion_count += 1
                    self._retest_records(*champion)

    def get_models(self) -> dict[Source, Model]:
        known = select_known_annotations([record.annotation for record in self.records])
        models: dict[Source, Model] = {
            Source.TEACHER: self.teacher.with_annotations(known),
            Source.DICTIONARY: self.dictionary.with_annotations(known),
        }
        return models | ({Source.TAGGER: self.champion[1]} if self.champion else {})

    def _create_suggester(self) -> Suggester:
        version = self.champion[0] if self.champion else None
        return Suggester(self.get_models(), fit_selection(self.records, version))

    def _retest_records(self, version: str, tagger: Model) -> None:
        records = select_retest_records(self.records, version)
        retests = retest_texts(tagger, version, [record.annotation.text for record in records])
        for record, retest in zip(records, retests, strict=True):
            if retest:
                self.records[record.annotated_count] = record.replace_fields(retest=retest)
                self.on_record(self.records[record.annotated_count])

    def _annotate_task(self, gold: Document) -> None:
        suggester = self._create_suggester()
        predictions = suggester.predict_for_record(gold.text, [r.annotation for r in self.records])
        annotation = correct_suggestion(
            gold, predictions.suggestion, self.accept_wrong_rate, self.rng, self.symmetric_labels
        )
        record = TaskRecord(
            annotation=annotation,
            predictions=predictions,
            annotated_count=len(self.records),
            tagger_version=self.champion[0] if self.champion else None,
            is_preannotated=bool(predictions.suggestion.entities),
            symmetric_labels=self.symmetric_labels,
        )
        self.gold.append(gold)
        self.records.append(record)
        self.on_record(record)

    def _sort_pool(self) -> int:
        """Put the least certain of the next `pool_size` tasks first, and return their number."""
        pool = self.backlog[: max(self.pool_size, 1)]
        suggester = self._create_suggester()
        scores = map(compute_task_score, suggester.suggest_annotations([d.text for d in pool]))
        ranked = sorted(zip(scores, pool, strict=True), key=lambda row: row[0])
        self.backlog[: len(pool)] = [document for _, document in ranked]
        return len(pool)

    def _label_pool(self, training: Sequence[Document]) -> list[Document]:
        pool = [Document(text=document.text) for document in self.backlog[: self.pool_size]]
        labeled = label_with_teacher(self.teacher, training, pool)
        logger.info("  the teacher labeled %d tasks", len(labeled))
        return labeled
