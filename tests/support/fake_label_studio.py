"""In-memory stand-ins for the controller's clients, jobs and clock."""

from pa_labelstudio.backend_client import UNTRAINED, ScoredTask, SourceStatus
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.project_task import ProjectTask
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import LoopStatus, ModelReview
from pa_labelstudio.projects.store import ProjectStore, Signal
from pa_model import Document
from pa_model.training.progress import Progress
from pa_platform.retraining.queue import TrainingQueue
from pa_platform.retraining.result import GateReason, GateResult, RetrainingResult
from pa_platform.settings import Settings
from pa_platform.suggestions.record import Source, SourcePredictions
from support.fake_project_client import CREATED_AT, FakeProjectClient

PROJECT_UID = f"3.{int(CREATED_AT.timestamp())}"


def make_connection(**fields):
    url = "http://127.0.0.1:9"
    defaults = {"name": "news", "title": "News", "url": url, "backend_url": url}
    defaults |= {"token": "token-of-the-lead", "project_id": 3, "uid": PROJECT_UID}
    return Connection(**defaults | fields)


class FakeBackendClient:
    def __init__(self):
        self.version, self.unreadable_ids = UNTRAINED, set()

    def get_served_version(self):
        return self.version

    def predict_tasks(self, tasks, label_config):
        prediction = {"result": [], "score": 0.5, "model_version": self.version}
        return [None if task["id"] in self.unreadable_ids else prediction for task in tasks]

    def score_tasks(self, annotations, label_config):
        empty = [Document(text=d.text, entities=[], relations=[]) for d in annotations]
        return [
            ScoredTask(
                predictions=SourcePredictions(by_source={}, on_selected_entities={}, suggestion=d),
                tagger_version=None,
                is_complete=True,
            )
            for d in empty
        ]

    def retest_tasks(self, annotations, label_config):
        return [None] * len(annotations)

    def label_texts(self, unlabeled, training, label_config):
        return []

    def get_source_status(self, label_config):
        return SourceStatus(labels={Source.TEACHER: []})


class FakeJobs:
    """Records each job. A training promotes the next version, unless `training_error` is set."""

    def __init__(self, backend):
        self._backend = backend
        self.trainings, self.reviews, self.teacher_labeled = [], [], []
        self.training_error = self.review_error = self.comparison = None
        self.folds, self.predict_document = [], lambda document: document

    def run_retraining(self, connection, config, documents, on_progress, label_with_teacher):
        self.trainings.append(documents)
        self.teacher_labeled = label_with_teacher(documents)
        on_progress(Progress(step=1, steps=2, epoch=1, epochs=1))
        if self.training_error:
            raise self.training_error
        self._backend.version = f"{connection.name}/{len(self.trainings)}"
        return RetrainingResult(
            version=len(self.trainings),
            document_count=len(documents),
            cold_start_reason=None,
            gate=GateResult(reason=GateReason.FIRST_MODEL),
            promoted=True,
        )

    def run_review(self, request):
        self.reviews.append(request)
        if self.review_error:
            raise self.review_error
        return ModelReview(version=request.version, comparison=self.comparison)

    def run_cross_fitting(self, fold, config):
        self.folds.append(fold)
        return list(map(self.predict_document, fold.held_out))


class LoopHarness:
    """A `ProjectTask` on fakes. Time passes and jobs run only in `advance`."""

    def __init__(self, home, **settings):
        self.now, self.client, self.backend = 1e9, FakeProjectClient(), FakeBackendClient()
        self.jobs = FakeJobs(self.backend)
        self.context = ControllerContext(
            settings=Settings(home=home, **settings),
            queue=TrainingQueue(),
            jobs=self.jobs,
            create_backend_client=lambda connection: self.backend,
            create_client=lambda connection: self.client,
            clock=lambda: self.now,
        )
        self.store = ProjectStore(self.context.settings.workspace)
        self.project = self.store.get_project("news")
        self.project.save_connection(make_connection())
        self.restart()

    def restart(self):
        self.task = ProjectTask(self.project, self.context)

    def add_tasks(self, documents, **options):
        self.send_signal()
        return [self.client.add_task(document, **options) for document in documents]

    def send_signal(self, signal=Signal.CHANGED):
        self.project.send_signal(signal, self.now)

    def advance(self, seconds=11, run_jobs=True):
        """Let time pass, and take enough steps to act on it. Return the stored status."""
        self.now += seconds
        for _ in range(3):
            self.task.run_step()
            while self.task.is_busy:
                self.task.run_step()
            while run_jobs and self.context.queue.run_next_job():
                pass
        return self.project.load_record(LoopStatus)
