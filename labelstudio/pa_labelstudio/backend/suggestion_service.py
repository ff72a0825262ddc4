"""Suggestions for connected projects: from the champion, the teacher and the dictionary."""

from contextlib import suppress

from pa_labelstudio.backend.predictions import TaskResult, build_prediction, read_content
from pa_labelstudio.backend.project_sources import ProjectSources
from pa_labelstudio.backend.project_state import ProjectState
from pa_labelstudio.backend.project_tagger import ProjectTagger
from pa_labelstudio.backend.schemas import EventAnnotation, WebhookEvent
from pa_labelstudio.backend.teacher_runner import Deadline
from pa_labelstudio.backend_client import TEACHER_VERSION_NUMBER
from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.label_set import resolve_label_set
from pa_labelstudio.projects.state import PredictionSyncState
from pa_labelstudio.projects.store import ProjectStore
from pa_model.document import Document
from pa_model.errors import ArcloopError
from pa_model.formats.label_studio import Json
from pa_model.formats.notes import Notes
from pa_platform.registry.references import ModelReference
from pa_platform.settings import Settings
from pa_serve.model_cache import LoadedModel, ModelCache


class SuggestionService:
    """Every method may block, and raises `ArcloopError` if the champion or a config is invalid."""

    def __init__(self, settings: Settings, store: ProjectStore, models: ModelCache) -> None:
        self._settings, self._store, self._models = settings, store, models
        self._states: dict[str, ProjectState] = {}

    def get_version(self, connection: Connection) -> str:
        champion = self._models.get_model(ModelReference(connection.name))
        return champion.name if champion else _format_teacher_version(connection.name)

    def get_sources(self, connection: Connection, label_config: str) -> ProjectSources:
        state, config, tagger = self._get_state(connection.name), parse_config(label_config), None
        if champion := self._models.get_model(ModelReference(connection.name)):
            renamed_labels = connection.get_renamed_labels(champion.name, config)
            tagger = ProjectTagger(champion, config.add_former_names(renamed_labels))
        return ProjectSources(
            version=champion.name if champion else _format_teacher_version(connection.name),
            tagger=tagger,
            teachers=state.get_teachers(
                resolve_label_set(connection, label_config, self._settings)
            ),
            selection=state.load_inputs().selection,
        )

    def find_teacher(self, name: str) -> LoadedModel | None:
        """Return the teacher of the project `name`, which the endpoint serves until a champion."""
        if not self._store.get_project(name).is_connected:
            return None
        state = self._get_state(name)
        if (labels := state.load_inputs().labels) is None:
            return None
        return LoadedModel(_format_teacher_version(name), state.get_teachers(labels).teacher)

    def are_predictions_stale(self, connection: Connection, label_config: str | None) -> bool:
        """Return whether the next tasks' stored predictions predate an annotation or a label."""
        state = self._get_state(connection.name)
        inputs = state.load_inputs()
        if state.list_pending_annotations():
            return True
        with suppress(ArcloopError):  # The controller reports it.
            if inputs.labels and label_config:
                labels = resolve_label_set(connection, label_config, self._settings)
                if labels != inputs.labels:
                    return True
            return (
                state.project.load_record(PredictionSyncState).refreshed_revision != inputs.revision
            )
        return False

    def receive_annotation(self, connection: Connection, event: WebhookEvent) -> None:
        """Pass a new annotation on to the dictionary. One that cannot be read is ignored."""
        label_config = event.project.label_config if event.project else None
        if not (label_config and event.task and isinstance(event.annotation, EventAnnotation)):
            return
        with suppress(ArcloopError):
            config = parse_config(label_config)
            if event.annotation.was_cancelled or config.is_text_url:
                return
            if content := read_content(event.task, config, None):
                result = event.annotation.result or []
                annotation = config.parse_result(content, result, Notes(), "the webhook")
                update = {"id": event.task.get("id")}
                self._get_state(connection.name).add_pending_annotation(
                    annotation.model_copy(update=update)
                )

    def predict_prefix(
        self, connection: Connection, tasks: list[Json], label_config: str, deadline: Deadline
    ) -> list[TaskResult]:
        """Return an entry for each of the leading `tasks` that are done by `deadline`."""
        return self._predict_tasks(connection, tasks, label_config, deadline, is_partial=True)

    def predict_all(
        self, connection: Connection, tasks: list[Json], label_config: str, deadline: Deadline
    ) -> list[TaskResult]:
        """Return an entry for each task. After `deadline`, the teacher is left out."""
        return self._predict_tasks(connection, tasks, label_config, deadline, is_partial=False)

    def _predict_tasks(
        self,
        connection: Connection,
        tasks: list[Json],
        label_config: str,
        deadline: Deadline,
        is_partial: bool,
    ) -> list[TaskResult]:
        sources, config = self.get_sources(connection, label_config), parse_config(label_config)
        client = connection.create_client()
        contents = [read_content(task, config, client) for task in tasks]
        texts = [content.text for content in contents if content]
        suggestions = sources.suggest_until_deadline(texts, deadline)
        remaining_texts = [] if is_partial else texts[len(suggestions) :]
        timely, late = iter(suggestions), iter(sources.suggest_without_teacher(remaining_texts))
        results: list[TaskResult] = []
        for task, content in zip(tasks, contents, strict=True):
            if content is None:
                results.append([])
            elif suggestion := next(timely, None):
                results.append(build_prediction(suggestion, content, config, sources.version))
            elif suggestion := next(late, None):
                if stored := _find_stored_prediction(task, sources.version):
                    previous = config.parse_result(content, stored["result"] or [], Notes(), "")
                    suggestion = _add_disjoint_entities(previous, suggestion)
                prediction = build_prediction(suggestion, content, config, sources.version)
                # With no prediction stored, Label Studio asks again when the task is next opened.
                results.append(prediction if stored or suggestion.entities else [])
            else:
                break
        return results

    def _get_state(self, name: str) -> ProjectState:
        if name not in self._states:
            self._states.setdefault(name, ProjectState(self._store.get_project(name)))
        return self._states[name]


def _format_teacher_version(name: str) -> str:
    return f"{name}/{TEACHER_VERSION_NUMBER}"


def _find_stored_prediction(task: Json, version: str) -> Json | None:
    stored = [p for p in task.get("predictions") or [] if p.get("model_version") == version]
    return max(stored, key=lambda prediction: prediction.get("id", 0), default=None)


def _add_disjoint_entities(stored: Document, suggestion: Document) -> Document:
    """Return `stored`, which had the teacher, with what the other sources have learned since."""
    additions = [
        new
        for new in suggestion.entities
        if all(new.end <= old.start or old.end <= new.start for old in stored.entities)
    ]
    update = {"entities": [*stored.entities, *additions], "uncertainty": suggestion.uncertainty}
    return stored.model_copy(update=update)
