import pytest
from support.corpus import make_corpus

from pa_labelstudio.controller import error_review
from pa_labelstudio.controller.annotation_sync import AnnotationSync
from pa_labelstudio.controller.error_review import ErrorReviewer
from pa_labelstudio.controller.evidence_store import FILE_NAME
from pa_labelstudio.controller.model_review import ReviewScheduler
from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects.error_report import ErrorReport
from pa_model import Document, Relation
from pa_model.errors import ServiceError
from pa_platform.suggestions.record import Source, SourcePredictions, TaskRecord

GOLD = make_corpus(60, ["owns", "supplies"])
GOLD_BY_TEXT = {document.text: document for document in GOLD}
REVERSED = GOLD[0].model_copy(
    update={"relations": [Relation(head=1, tail=0, label=GOLD[0].relations[0].label)]}
)
DROPPED = GOLD[1].model_copy(update={"relations": []})
ANNOTATIONS = [REVERSED, DROPPED, *GOLD[2:]]


def predict_gold(document):
    return GOLD_BY_TEXT[document.text].model_copy(update={"id": document.id})


def set_annotation(loop, task, document):
    result = parse_config(loop.client.project.label_config).build_result(document)
    task["annotations"] = [
        {"result": result, "completed_by": 5, "created_username": "ann@x.org, 5"}
    ]
    loop.send_signal()


def list_errors(loop):
    report = loop.project.load_record(ErrorReport)
    return sorted((error.task_id, error.type, *error.annotators) for error in report.errors)


def advance_until_idle(loop):
    for _ in range(4):
        status = loop.advance(200)
    return status


@pytest.fixture
def tasks(loop):
    """Tasks that were annotated before the controller started."""
    loop.jobs.predict_document = predict_gold
    tasks = loop.add_tasks(ANNOTATIONS)
    for task, annotation in zip(tasks, ANNOTATIONS, strict=True):
        set_annotation(loop, task, annotation)
    return tasks


def read_snapshot(loop):
    sync = AnnotationSync(loop.project, loop.context)
    sync.sync_annotations(loop.project.load_connection())
    return sync.snapshot


def make_record(annotation, source, version=None):
    prediction = predict_gold(annotation)
    predictions = SourcePredictions(
        by_source={source: prediction}, on_selected_entities={}, suggestion=prediction
    )
    return TaskRecord(
        annotation=annotation, predictions=predictions, annotated_count=0, tagger_version=version
    )


def test_cross_fitting_checks_earlier_annotations_once(loop, tasks):
    loop.advance()
    assert loop.jobs.folds == []
    advance_until_idle(loop)

    assert list_errors(loop) == [(1, "direction", "ann@x.org"), (2, "missing", "ann@x.org")]
    report = loop.project.load_record(ErrorReport)
    assert (report.checked_count, report.annotated_count) == (60, 60)
    for fold in loop.jobs.folds:
        assert not {d.text for d in fold.training} & {d.text for d in fold.held_out}
    loop.restart()
    loop.advance(7200)
    advance_until_idle(loop)
    assert (len(loop.jobs.folds), len(list_errors(loop))) == (2, 2)


def test_an_edit_updates_the_errors_without_any_job(loop, tasks):
    advance_until_idle(loop)
    set_annotation(loop, tasks[0], GOLD[0])
    set_annotation(loop, tasks[2], GOLD[2].model_copy(update={"relations": []}))
    tasks[1]["annotations"] = []
    loop.advance(run_jobs=False)
    assert list_errors(loop) == [(3, "missing", "ann@x.org")]


def test_the_prediction_of_a_replaced_text_is_discarded(loop, tasks):
    advance_until_idle(loop)
    tasks[1]["data"]["text"] = "No."
    set_annotation(loop, tasks[1], Document(text="No."))
    assert loop.advance(run_jobs=False).errors == []
    assert loop.project.load_record(ErrorReport).checked_count == 59
    assert [task_id for task_id, *_ in list_errors(loop)] == [1]


def test_a_failed_fold_and_a_damaged_store_are_recovered_from(loop, tasks):
    def raise_error(document):
        raise ServiceError("the Ray job failed")

    loop.jobs.predict_document = raise_error
    assert "the Ray job failed" in " ".join(advance_until_idle(loop).errors)
    loop.jobs.predict_document = predict_gold
    (loop.project.directory / FILE_NAME).write_text("damaged" * 1000)
    loop.restart()
    assert advance_until_idle(loop).errors == []
    assert len(list_errors(loop)) == 2


def test_a_large_project_is_examined_in_bounded_steps(loop, tasks, monkeypatch):
    monkeypatch.setattr(error_review, "MAX_CHARACTERS_PER_STEP", 700)
    snapshot, counts = read_snapshot(loop), []
    records = [make_record(document, Source.TEACHER) for document in snapshot.documents]
    reviewer = ErrorReviewer(loop.project, loop.context)
    for _ in range(4):
        reviewer.update_errors(loop.project.load_connection(), snapshot, "news/0", records)
        counts.append(loop.project.load_record(ErrorReport).checked_count)
    assert 0 < counts[0] < 30 and counts[-1] == 60


def test_a_teacher_that_answers_after_the_task_was_recorded_is_evidence(loop, tasks):
    snapshot, reviewer = read_snapshot(loop), ErrorReviewer(loop.project, loop.context)
    for source, error_count in ((Source.DICTIONARY, 0), (Source.TEACHER, 2)):
        records = [make_record(document, source) for document in snapshot.documents]
        reviewer.update_errors(loop.project.load_connection(), snapshot, "news/0", records)
        assert len(list_errors(loop)) == error_count


def test_a_rolled_back_version_is_no_evidence_even_after_a_later_promotion(loop, tasks):
    snapshot, connection = read_snapshot(loop), loop.project.load_connection()
    records = [
        make_record(document, Source.TAGGER, "news/2" if document.id == 1 else "news/1")
        for document in snapshot.documents
    ]

    def list_task_ids(version):
        ErrorReviewer(loop.project, loop.context).update_errors(
            connection, snapshot, version, records
        )
        return [task_id for task_id, *_ in list_errors(loop)]

    assert list_task_ids("news/2") == [1, 2]
    assert [error.task_id for error in loop.project.load_record(ErrorReport).list_errors(1)] == [2]
    assert list_task_ids("news/1") == list_task_ids("news/3") == [2]
    assert list_task_ids("news/2") == [1, 2]


def test_the_teacher_is_compared_with_existing_predictions_without_a_job(loop, tasks):
    snapshot = read_snapshot(loop)
    records = [make_record(document, Source.TEACHER) for document in snapshot.documents[:3]]
    scheduler = ReviewScheduler(loop.project, loop.context)
    scheduler.schedule_review(loop.project.load_connection(), snapshot, "news/0", "vendor", records)
    comparison = scheduler.review.comparison
    assert (comparison.task_count, comparison.edit_count, comparison.other_edit_count) == (3, 3, 8)
    assert not loop.context.queue.run_next_job()
