"""Inter-annotator agreement: strict F1 between each two annotators of a task."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations, islice
from typing import Protocol

from pydantic import BaseModel

from pa_model.document import Document
from pa_model.evaluation.agreement_report import (
    AgreementReport,
    AnnotatorAgreement,
    AnnotatorId,
    Confusion,
    Disagreement,
    LabelAgreement,
    PairAgreement,
    TaskId,
    Variant,
)
from pa_model.evaluation.counts import Counts
from pa_model.evaluation.differences import DifferenceType, ItemDifference, list_differences
from pa_model.evaluation.items import (
    ItemKey,
    build_item,
    build_passage,
    get_kind,
    get_spans,
    index_items,
)
from pa_model.schema import LabelKind

type _Pair = tuple[AnnotatorId, AnnotatorId]
type _CountKey = tuple[_Pair, LabelKind, str | None]
type _ConfusionKey = tuple[LabelKind, DifferenceType, tuple[str | None, str | None]]


class Annotation(Protocol):
    """One annotator's document for one task."""

    @property
    def task_id(self) -> TaskId: ...

    @property
    def annotator_id(self) -> AnnotatorId | None: ...

    @property
    def annotator(self) -> str:
        """The name to display."""

    @property
    def document(self) -> Document: ...


class TaskAgreement(BaseModel):
    """The result of one task, which can be stored, and added to or removed from a total."""

    annotator_ids: list[AnnotatorId]
    counts: list[tuple[_CountKey, Counts]]
    """`predicted` counts the items of a pair's first annotator, and `gold` those of its second."""
    confusions: list[_ConfusionKey]
    disagreements: list[Disagreement]


def compute_agreement(
    annotations: Iterable[Annotation], symmetric: Collection[str] = ()
) -> AgreementReport:
    """Return the full report. For the arguments, see `AgreementTracker`."""
    tracker = AgreementTracker(symmetric)
    tracker.set_annotations(annotations)
    return tracker.build_report()


def compare_annotators(
    task_id: TaskId, documents: Mapping[AnnotatorId, Document], symmetric: Collection[str] = ()
) -> TaskAgreement:
    """Compare each two of `documents`, which are annotations of one text by annotator."""
    keys = {a: index_items(documents[a], symmetric) for a in sorted(documents, key=_get_sort_key)}
    counts: dict[_CountKey, Counts] = defaultdict(Counts)
    confusions: list[_ConfusionKey] = []
    differences: dict[frozenset[ItemKey], ItemDifference] = {}
    for pair in combinations(keys, 2):
        first, second = (keys[annotator_id] for annotator_id in pair)
        for key in first | second:
            counts[pair, get_kind(key), key.label] += Counts(
                int(key in first and key in second), int(key in first), int(key in second)
            )
        for difference in list_differences(first, second, symmetric):
            differences.setdefault(frozenset(difference.keys), difference)
            if difference.type in (DifferenceType.LABEL, DifferenceType.DIRECTION):
                left, right = sorted((key.label for key in difference.keys), key=str)
                confusions.append((get_kind(difference.keys[0]), difference.type, (left, right)))
    # With three annotators, "A has it and C lacks it" is part of "A has it and B reversed it".
    paired_keys = {key for group in differences if len(group) > 1 for key in group}
    text = next(iter(documents.values())).text
    disagreements = [
        _build_disagreement(task_id, text, difference, keys)
        for difference in sorted(differences.values(), key=lambda d: min(get_spans(d.keys[0])))
        if len(difference.keys) > 1 or difference.keys[0] not in paired_keys
    ]
    return TaskAgreement(
        annotator_ids=list(keys),
        counts=list(counts.items()),
        confusions=confusions,
        disagreements=disagreements,
    )


class AgreementTracker:
    """Keeps the totals of a project, and compares only the tasks that changed.

    Args:
        symmetric: The relation labels that match in either direction.
    """

    def __init__(self, symmetric: Collection[str] = ()) -> None:
        self.symmetric = symmetric
        self._names: dict[AnnotatorId, str] = {}
        self._documents: dict[TaskId, dict[AnnotatorId, Document]] = {}
        self._tasks: dict[TaskId, TaskAgreement] = {}
        self._counts: dict[_CountKey, Counts] = defaultdict(Counts)
        self._confusions: Counter[_ConfusionKey] = Counter()
        self._pair_task_counts: Counter[_Pair] = Counter()
        self._task_counts: Counter[AnnotatorId] = Counter()
        self._disagreement_count = 0

    def set_annotations(self, annotations: Iterable[Annotation]) -> None:
        """Replace all annotations. Of one annotator's annotations of a task, the last counts."""
        by_task: dict[TaskId, dict[AnnotatorId, Document]] = defaultdict(dict)
        self._names = {}
        for annotation in annotations:
            if (annotator_id := annotation.annotator_id) is not None:
                by_task[annotation.task_id][annotator_id] = annotation.document
                self._names[annotator_id] = annotation.annotator
        shared = {task_id: own for task_id, own in by_task.items() if len(own) > 1}
        for task_id in self._documents.keys() - shared.keys():
            self.set_task(task_id, None)
        for task_id, documents in shared.items():
            if documents != self._documents.get(task_id):
                self.set_task(task_id, compare_annotators(task_id, documents, self.symmetric))
        self._documents = shared

    def set_task(self, task_id: TaskId, result: TaskAgreement | None) -> None:
        """Replace the result of one task in the totals. None removes it."""
        if previous := self._tasks.pop(task_id, None):
            self._add_to_totals(previous, -1)
        if result:
            self._tasks[task_id] = result
            self._add_to_totals(result, 1)

    def build_report(self, max_disagreements: int | None = None) -> AgreementReport:
        """Return the report, with the first `max_disagreements` in the order of tasks."""
        by_annotator: dict[tuple[AnnotatorId, LabelKind], Counts] = defaultdict(Counts)
        by_pair: dict[tuple[_Pair, LabelKind], Counts] = defaultdict(Counts)
        by_label: dict[tuple[LabelKind, str | None], Counts] = defaultdict(Counts)
        overall: dict[LabelKind, Counts] = defaultdict(Counts)
        for (pair, kind, label), counts in self._counts.items():
            if not counts.is_empty:
                by_annotator[pair[0], kind] += counts
                by_annotator[pair[1], kind] += Counts(counts.correct, counts.gold, counts.predicted)
                by_pair[pair, kind] += counts
                by_label[kind, label] += counts
                overall[kind] += counts
        annotators = [
            AnnotatorAgreement(
                id=annotator_id,
                task_count=task_count,
                entities=by_annotator[annotator_id, "entity"],
                relations=by_annotator[annotator_id, "relation"],
                name=self._names.get(annotator_id, str(annotator_id)),
            )
            for annotator_id, task_count in sorted((+self._task_counts).items(), key=str)
        ]
        task_ids = sorted((i for i, t in self._tasks.items() if t.disagreements), key=_get_sort_key)
        disagreements = (d for task_id in task_ids for d in self._tasks[task_id].disagreements)
        return AgreementReport(
            task_count=len(self._tasks),
            entities=overall["entity"],
            relations=overall["relation"],
            annotators=sorted(annotators, key=lambda a: (-a.relation_f1, -a.entity_f1)),
            uncompared_annotators=[n for i, n in self._names.items() if not self._task_counts[i]],
            pairs=[
                PairAgreement(
                    ids=pair,
                    task_count=self._pair_task_counts[pair],
                    entities=by_pair[pair, "entity"],
                    relations=by_pair[pair, "relation"],
                )
                for pair in sorted(+self._pair_task_counts, key=lambda p: [*map(_get_sort_key, p)])
            ],
            labels=[
                LabelAgreement(
                    kind=kind, label=label, count=counts.predicted + counts.gold, f1=counts.f1
                )
                for (kind, label), counts in sorted(
                    by_label.items(), key=lambda r: (r[0][0], r[1].f1, str(r[0][1]))
                )
            ],
            confusions=[
                Confusion(kind=kind, type=difference_type, labels=labels, count=count)
                for (kind, difference_type, labels), count in sorted(
                    (+self._confusions).items(), key=lambda row: (-row[1], str(row[0]))
                )
            ],
            disagreement_count=self._disagreement_count,
            disagreements=list(islice(disagreements, max_disagreements)),
        )

    def _add_to_totals(self, task: TaskAgreement, sign: int) -> None:
        for key, counts in task.counts:
            self._counts[key] += Counts(*(sign * count for count in vars(counts).values()))
        for confusion in task.confusions:
            self._confusions[confusion] += sign
        for pair in combinations(task.annotator_ids, 2):
            self._pair_task_counts[pair] += sign
        for annotator_id in task.annotator_ids:
            self._task_counts[annotator_id] += sign
        self._disagreement_count += sign * len(task.disagreements)


def _build_disagreement(
    task_id: TaskId,
    text: str,
    difference: ItemDifference,
    keys: Mapping[AnnotatorId, Collection[ItemKey]],
) -> Disagreement:
    variants = [
        Variant(item=build_item(text, key), annotator_ids=[a for a in keys if key in keys[a]])
        for key in difference.keys
    ]
    if len(variants) == 1:
        others = [a for a in keys if a not in variants[0].annotator_ids]
        variants.append(Variant(item=None, annotator_ids=others))
    return Disagreement(
        task_id=task_id,
        kind=get_kind(difference.keys[0]),
        type=difference.type if len(difference.keys) > 1 else DifferenceType.MISSING,
        variants=sorted(variants, key=lambda variant: -len(variant.annotator_ids)),
        passage=build_passage(text, difference.keys),
    )


def _get_sort_key(identifier: int | str) -> tuple[bool, int | str]:
    return isinstance(identifier, str), identifier
