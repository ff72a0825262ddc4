"""The records of a project that fill every section of its status page."""

from types import SimpleNamespace

from pa_labelstudio.labeling_config import Label, LabelKind
from pa_labelstudio.projects.error_report import ErrorReport, TaskError
from pa_labelstudio.projects.state import (
    AnnotationSummary,
    LabelStatus,
    LoopState,
    LoopStatus,
    RetrainingHistory,
    SuggestionReport,
)
from pa_labelstudio.review import find_unlabeled_relations
from pa_model import Document, Relation
from pa_model.evaluation.agreement import AgreementTracker
from pa_model.evaluation.bootstrap import Estimate
from pa_model.evaluation.suspected_errors import AnnotationStatistics, find_suspected_errors
from pa_platform.retraining.result import GateReason, GateResult, RetrainingResult
from pa_platform.suggestions.accuracy import Accuracy, CurvePoint
from pa_platform.suggestions.record import Source
from pa_platform.suggestions.savings import compare_submission, summarize_savings
from pa_platform.suggestions.selection import Assessment
from support.corpus import make_sentence

ANNOTATED = make_sentence("<i>Norvex</i>", "owns", "Talmar").model_copy(update={"id": 41})


def make_accuracy(
    source, entity_f1, relation_f1, task_count=40, preannotated_count=30, margin=0.05
):
    entities, relations = (
        Estimate(f1, max(f1 - margin, 0), f1 + margin) for f1 in (entity_f1, relation_f1)
    )
    return Accuracy(
        source=source,
        entity_f1=entities,
        relation_f1=relations,
        task_count=task_count,
        preannotated_count=preannotated_count,
    )


def save_example_records(project):
    """Save the records of a project whose versions are 1 and 2."""
    predicted = _replace_relations(Relation(head=0, tail=1, label="owns", score=0.9))
    (error,) = find_suspected_errors(_replace_relations(), predicted, AnnotationStatistics([]))
    error = TaskError(**dict(error), task_id=41, version=2, annotators=["<i>Cy</i>"])
    results = [_make_result(1, 60, 0.7), _make_result(2, 120, 0.8)]
    project.save_record(ErrorReport(errors=[error], checked_count=100, annotated_count=125))
    project.save_record(RetrainingHistory(results=results))
    project.save_record(LoopStatus(state=LoopState.QUEUED, change_count=5))
    project.save_record(_make_summary())
    project.save_record(_make_suggestion_report())


def _replace_relations(*relations):
    return ANNOTATED.model_copy(update={"relations": list(relations)})


def _make_result(version, document_count, entity_f1):
    scores = {"entity_f1": entity_f1, "relation_f1": 0.0}
    return RetrainingResult(
        version=version,
        document_count=document_count,
        cold_start_reason=None,
        gate=GateResult(reason=GateReason.FIRST_MODEL, document_count=12, scores=scores),
        promoted=True,
    )


def _make_summary():
    documents = {"Ana": ANNOTATED, "Bo": ANNOTATED}
    documents["<i>Cy</i>"] = _replace_relations(Relation(head=1, tail=0, label="owns"))
    tracker = AgreementTracker()
    tracker.set_annotations(
        SimpleNamespace(task_id=41, annotator_id=index, annotator=name, document=document)
        for index, (name, document) in enumerate(documents.items())
    )
    unlabeled = _replace_relations(Relation(head=0, tail=1, label=None))
    return AnnotationSummary(
        annotated_count=125,
        agreement=tracker.build_report(),
        unlabeled_relations=find_unlabeled_relations([ANNOTATED, unlabeled]),
    )


def _make_suggestion_report():
    curve = [
        CurvePoint(start=10, end=19, accuracy=make_accuracy(Source.TEACHER, 0.6, 0.1)),
        CurvePoint(start=20, end=39, accuracy=make_accuracy(Source.TAGGER, 0.7, 0.3)),
        CurvePoint(start=40, end=79, accuracy=make_accuracy(Source.TAGGER, 0.8, 0.5)),
    ]
    unaided = compare_submission(ANNOTATED, Document(text=ANNOTATED.text))
    accepted = compare_submission(ANNOTATED, ANNOTATED)
    return SuggestionReport(
        accuracy={Source.TAGGER: curve[-1].accuracy},
        learning_curve=curve,
        savings=summarize_savings([unaided] * 75 + [accepted] * 50),
        labels=[
            _make_label_status(LabelKind.ENTITY, "ORG", 300, Source.TAGGER),
            _make_label_status(LabelKind.RELATION, "owns", 120, Source.TEACHER),
            _make_label_status(LabelKind.RELATION, "supplies", 3, None),
        ],
        unsupported_labels=["supplies"],
    )


def _make_label_status(kind, name, example_count, source):
    record = {"slope": 1, "shift": 0, "precision": 0.9, "predicted_count": 20, "savings": 0.5}
    shown = source and Assessment(source=source, **record)
    return LabelStatus(label=Label(kind, name), example_count=example_count, shown=shown)
