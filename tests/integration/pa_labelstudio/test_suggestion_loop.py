"""The controller and the real backend in one process, with a teacher that the tests control."""

import threading
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from support.corpus import get_triples, make_corpus, make_sentence
from support.fake_label_studio import PROJECT_UID, LoopHarness, make_connection
from support.fake_project_client import CREATED_AT
from support.scripted_model import ScriptedModel, reverse_relations

from pa_labelstudio import backend_client
from pa_labelstudio.backend import controller_routes, project_state, routes, teacher_runner
from pa_labelstudio.labeling_config import Label, LabelKind, parse_config
from pa_labelstudio.projects import task_records
from pa_labelstudio.projects.connection import LabelRename
from pa_labelstudio.projects.state import SuggestionReport
from pa_model import Document
from pa_model.errors import ServiceError
from pa_model.formats.notes import Notes
from pa_model.labels import LabelSet
from pa_model.models.teachers.teacher import Teacher
from pa_platform.registry.version import PromotionReason
from pa_platform.suggestions.record import Source
from pa_serve.model_cache import ModelCache
from pa_serve.routes import create_api

GOLD = make_corpus(16, ["owns"], seed=4)
UNKNOWN_TO_TEACHER = make_sentence("Quorvane", "owns", "Eldwick Mills")


class ScriptedTeacher(Teacher):
    def __init__(self, labels, control):
        super().__init__(labels)
        self._control = control
        control.labels = labels

    def _predict_documents(self, documents):
        self._control.is_released.wait()
        if self._control.error:
            raise self._control.error
        self._control.seen += [(d.text, [a.text for a in self.annotations]) for d in documents]
        return ScriptedModel(GOLD).extract(documents, keep_entities=True)

    def _reset_learned_state(self):
        pass


class Loop(LoopHarness):
    def __init__(self, settings, monkeypatch):
        super().__init__(settings.home, pool_size=20)
        self.teacher = SimpleNamespace(is_released=threading.Event(), error=None, seen=[])
        self.teacher.is_released.set()
        monkeypatch.setattr(
            project_state,
            "create_teacher",
            lambda labels, **_: ScriptedTeacher(labels, self.teacher),
        )
        monkeypatch.setattr(ModelCache, "_refresh_forever", lambda self: None)
        app = create_api(self.context.settings, "news", [routes.mount_backend])
        self.http = TestClient(app, base_url="http://localhost")
        monkeypatch.setattr(backend_client, "_get_http_client", lambda: self.http)
        self.backend = self.project.load_connection().create_backend_client("http://localhost")
        self.tasks = self.add_tasks([Document(text=document.text) for document in GOLD])

    @property
    def config(self):
        return parse_config(self.client.project.label_config)

    def post_request(self, route, **body):
        auth = ("arcloop", self.project.load_connection().secret)
        response = self.http.post(f"/label-studio/{route}", json=body, auth=auth)
        assert response.is_success, response.text
        return response.json()

    def get_setup_version(self):
        schema = self.client.project.label_config
        return self.post_request("setup", project=PROJECT_UID, schema=schema)["model_version"]

    def predict_live(self, task):
        label_config = self.client.project.label_config
        body = {"project": PROJECT_UID, "label_config": label_config, "tasks": [task]}
        return self.post_request("predict", **body)["results"][0]

    def parse_prediction(self, task, prediction):
        return self.config.parse_result(task["data"]["text"], prediction["result"], Notes(), "")

    def submit_annotation(self, task, document):
        parent = task["predictions"][-1]["id"] if task["predictions"] else None
        annotation = {"result": self.config.build_result(document), "lead_time": 2.0}
        task["annotations"] = [annotation | {"parent_prediction": parent}]
        self.send_signal()

    def post_annotation_event(self, document, task):
        project = {"id": 3, "created_at": CREATED_AT.isoformat()}
        project["label_config"] = self.client.project.label_config
        annotation = {"result": self.config.build_result(document)}
        self.post_request(
            "webhook",
            action="ANNOTATION_CREATED",
            project=project,
            task=task,
            annotation=annotation,
        )

    def annotate_tasks(self, count):
        for task, document in zip(self.tasks[:count], GOLD, strict=False):
            if not task["annotations"]:
                self.submit_annotation(task, document)
                self.advance()

    def get_report(self):
        return self.project.load_record(SuggestionReport)


@pytest.fixture
def loop(settings, monkeypatch):
    loop = Loop(settings, monkeypatch)
    yield loop
    loop.teacher.is_released.set()


def test_an_empty_project_gets_the_teachers_spans_and_its_arcs_once_they_are_correct(loop):
    assert loop.advance().errors == []
    (first,) = loop.tasks[0]["predictions"]
    suggestion = loop.parse_prediction(loop.tasks[0], first)
    assert (first["model_version"], len(suggestion.entities), suggestion.relations) == (
        "news/0",
        2,
        [],
    )
    assert [row.shown and row.shown.source for row in loop.get_report().labels] == [
        Source.TEACHER,
        None,
        None,
    ]

    loop.annotate_tasks(8)

    task, report = loop.tasks[8], loop.get_report()
    assert get_triples(loop.parse_prediction(task, task["predictions"][-1])) == get_triples(GOLD[8])
    assert (
        report.accuracy[Source.TEACHER].task_count,
        report.accuracy[Source.TEACHER].entity_f1.value,
    ) == (8, 1)
    assert report.savings.overall.entities.saved_fraction == 1
    assert 0 < report.savings.overall.relations.saved_fraction < 1
    assert not any(text in known_texts for text, known_texts in loop.teacher.seen)


def test_a_submitted_span_is_suggested_in_the_very_next_task(loop):
    loop.teacher.error = ServiceError("the teacher is down")
    next_document = make_sentence("Eldwick Mills", "met", "Quorvane")
    first, second = loop.add_tasks(
        [Document(text=d.text) for d in (UNKNOWN_TO_TEACHER, next_document)]
    )
    loop.advance()
    assert loop.get_setup_version() == "news/0"

    loop.post_annotation_event(UNKNOWN_TO_TEACHER, first)

    assert loop.get_setup_version() == "news/0+live"
    assert len(loop.parse_prediction(second, loop.predict_live(second)).entities) == 2
    loop.submit_annotation(first, UNKNOWN_TO_TEACHER)
    loop.advance()
    loop.advance()
    assert loop.get_setup_version() == "news/0"


def test_a_stalled_teacher_delays_no_annotator_or_training_and_is_scored_later(loop, monkeypatch):
    loop.advance()
    for module, name in [
        (routes, "TASK_TIMEOUT_SECONDS"),
        (controller_routes, "TIMEOUT_SECONDS"),
        (controller_routes, "LABELING_TIMEOUT_SECONDS"),
    ]:
        monkeypatch.setattr(module, name, 0.02)
    loop.teacher.is_released.clear()

    task = loop.tasks[12]
    assert len(loop.parse_prediction(task, loop.predict_live(task)).entities) == 2
    loop.post_annotation_event(
        make_sentence("owns", "met", "Quorvane"), {"id": 98, "data": {"text": "owns met Quorvane."}}
    )
    assert len(loop.parse_prediction(task, loop.predict_live(task)).entities) == 3
    assert loop.predict_live({"id": 99, "data": {"text": "Nothing is known here."}}) == []
    for task, document in zip(loop.tasks[:10], GOLD, strict=False):
        loop.submit_annotation(task, document)
    assert loop.advance().errors == []
    assert (len(loop.jobs.trainings), loop.jobs.teacher_labeled) == (1, [])
    assert loop.get_report().accuracy.keys() == {Source.DICTIONARY}

    monkeypatch.setattr(controller_routes, "TIMEOUT_SECONDS", 60)
    loop.teacher.is_released.set()
    loop.advance()
    assert loop.get_report().accuracy[Source.TEACHER].task_count == 10


def test_a_bulk_import_reaches_the_local_teacher_after_the_first_suggestions(loop):
    labels = LabelSet(entities=["ORG"], teacher="local")
    loop.project.save_connection(
        loop.project.load_connection().model_copy(update={"labels": labels})
    )
    loop.add_tasks(make_corpus(60, ["owns"], seed=5), annotated=True)

    for _ in range(4):
        loop.advance()

    known_counts = [len(known_texts) for _, known_texts in loop.teacher.seen]
    assert loop.teacher.seen[0] == (GOLD[0].text, [])
    assert 0 < next(filter(None, known_counts)) < 30 and 60 in known_counts
    assert loop.get_report().learning_curve[-1].accuracy.task_count == 20


def test_a_failed_teacher_is_reported_and_its_suggestions_follow_its_recovery(loop, monkeypatch):
    monkeypatch.setattr(teacher_runner, "RETRY_SECONDS", 0)
    loop.teacher.error = ServiceError("the checkpoint cannot be downloaded")
    assert loop.advance().errors == []
    assert loop.get_report().teacher_error == "the checkpoint cannot be downloaded"
    assert loop.tasks[-1]["predictions"][-1]["result"] == []

    loop.teacher.error = None
    loop.advance(61)

    assert loop.get_report().teacher_error is None
    assert len(loop.tasks[-1]["predictions"][-1]["result"]) == 2


def test_the_student_gets_the_teachers_labels_for_the_unannotated_tasks(loop):
    loop.advance()
    loop.annotate_tasks(10)

    assert [d.text for d in loop.jobs.trainings[0]] == [d.text for d in GOLD[:10]]
    assert [d.text for d in loop.jobs.teacher_labeled] == [d.text for d in GOLD[10:]]
    assert not any(task["annotations"] for task in loop.tasks[10:])


def test_the_teacher_follows_the_labeling_config_and_the_label_file(loop):
    loop.advance()
    xml = loop.client.project.label_config.replace('value="ORG"', 'value="ORG" hint="a company"')
    loop.client.update_project(label_config=xml)
    assert loop.get_setup_version() == "news/0+live"
    loop.send_signal()
    loop.advance()
    assert loop.teacher.labels.entities["ORG"].description == "a company"

    labels = LabelSet(
        entities={"ORG": ["Quorvane"], "DELETED": None},
        relations={"owns": {"head": ["ORG", "DELETED"]}},
        teacher={"url": "http://127.0.0.1:9", "model": "any"},
    )
    loop.project.save_connection(
        loop.project.load_connection().model_copy(update={"labels": labels})
    )
    loop.advance()

    resolved = loop.teacher.labels
    assert dict(resolved.entities["ORG"]) == {"description": "a company", "terms": ("Quorvane",)}
    assert (list(resolved.entities), resolved.relations["owns"].head) == (["ORG"], ("ORG",))
    assert resolved.teacher == labels.teacher


def test_records_survive_a_restart_and_follow_edits_deletions_and_renames(loop):
    loop.advance()
    loop.annotate_tasks(3)
    loop.restart()
    loop.submit_annotation(loop.tasks[0], reverse_relations(GOLD)[0])
    loop.tasks[2]["annotations"] = []
    loop.advance()
    accuracy = loop.get_report().accuracy[Source.TEACHER]
    assert (accuracy.task_count, accuracy.relation_f1.value) == (2, 0.5)

    rename = LabelRename(old=Label(LabelKind.RELATION, "owns"), new_name="has", last_version=0)
    connection = loop.project.load_connection()
    loop.project.save_connection(connection.model_copy(update={"renames": (rename,)}))
    loop.client.update_project(label_config=loop.client.project.label_config.replace("owns", "has"))
    for task in loop.tasks[:2]:
        task["annotations"][0]["result"][-1]["labels"] = ["has"]
    loop.send_signal()
    loop.advance()
    assert loop.get_report().accuracy[Source.TEACHER] == accuracy


def test_old_records_are_thinned_but_keep_the_learning_curve(loop, monkeypatch):
    monkeypatch.setattr(task_records, "MAX_RECENT_RECORDS", 2)
    monkeypatch.setattr(task_records, "MAX_CURVE_POINT_RECORDS", 3)
    monkeypatch.setattr("pa_labelstudio.controller.task_scoring.MAX_BACKLOG_TASKS", 2)
    loop.annotate_tasks(13)
    curve = loop.get_report().learning_curve
    assert [(point.start, point.end) for point in curve] == [(7, 9), (10, 12)]


def test_a_champion_is_scored_and_serves_the_endpoint_after_the_teacher(
    settings, monkeypatch, registry, register_version, owns_model_directory
):
    def extract_with(loop, **fields):
        body = {"documents": [{"text": GOLD[0].text}], **fields}
        return loop.http.post("/v1/extract", json=body).json()

    loop = Loop(settings, monkeypatch)
    loop.advance()
    assert {
        extract_with(loop, **f)["model"] for f in ({}, {"model": "news"}, {"model": "news/0"})
    } == {"news/0"}

    registry.promote_version(register_version("news", owns_model_directory), PromotionReason.MANUAL)
    loop = Loop(settings, monkeypatch)
    loop.advance()
    loop.annotate_tasks(2)

    assert extract_with(loop)["model"] == "news/1"
    assert loop.get_report().accuracy[Source.TAGGER].task_count == 2
    assert loop.tasks[5]["predictions"][-1]["model_version"] == "news/1"


def test_the_controllers_routes_need_the_projects_secret(loop):
    other = make_connection(name="other", uid="4.1")
    loop.store.get_project("other").save_connection(other)
    body = {"project": PROJECT_UID, "label_config": "", "tasks": [], "documents": []}
    for route in backend_client.ControllerRoute:
        response = loop.http.post(
            f"/label-studio/{route}", json=body, auth=("arcloop", other.secret)
        )
        assert response.status_code == 401
