"""Converts Label Studio's tasks to documents: the consensus, and each person's annotation."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from pa_labelstudio.backend_client import UNTRAINED
from pa_labelstudio.client import ProjectClient
from pa_labelstudio.labeling_config import Label, LabelingConfig, parse_config
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.store import Project
from pa_labelstudio.submissions import Submission
from pa_labelstudio.task_queries import ANNOTATED, UNANNOTATED
from pa_model.document import Document
from pa_model.errors import ArcloopError, InputError
from pa_model.formats.label_studio import (
    Json,
    TaskContent,
    build_consensus,
    get_submitted_annotations,
    is_span_result,
    select_annotations,
)
from pa_model.formats.notes import Notes, quote_text
from pa_model.hashing import hash_annotation

_SUGGESTED_ORIGINS = ("prediction", "prediction-changed")


@dataclass(kw_only=True)
class AnnotatedTask:
    """All that the controller derives from one task. It is replaced when the task changes."""

    id: int
    updated_at: str
    annotation_count: int
    """As Label Studio counts them."""
    consensus: Document | None = None
    """None if no annotation counts, or the task cannot be read."""
    annotation_hash: str = ""
    submissions: list[Submission] = field(default_factory=list)
    other_predictions: dict[str, Document] = field(default_factory=dict)
    """The predictions of other sources than this project's model, by version."""
    unknown_labels: set[Label] = field(default_factory=set)
    notes: Notes = field(default_factory=Notes)
    has_failed_download: bool = False
    downloaded_content: TaskContent | None = None


@dataclass(frozen=True)
class TaskReader:
    client: ProjectClient
    connection: Connection
    config: LabelingConfig

    def read_task(self, task: Json, previous: AnnotatedTask | None = None) -> AnnotatedTask:
        """Parse an annotated task. If it cannot be read, the result's `notes` say why.

        Args:
            task: The task, with its annotations and predictions.
            previous: Its last state, whose text is used if the download fails.
        """
        parsed = AnnotatedTask(
            id=task["id"], updated_at=task["updated_at"], annotation_count=task["total_annotations"]
        )
        notes, location = parsed.notes, f"task {task['id']}"
        try:
            voting = select_annotations(task, Notes(), location)
            self._collect_unknown_labels(parsed, voting, location)
            content = self._read_content(task, parsed, previous) if voting else TaskContent("")
            consensus = build_consensus(
                task,
                lambda result: self.config.parse_result(content, result, notes, location),
                notes,
                location,
            )
        except ArcloopError as error:
            notes.add_omission("task that cannot be read", location, str(error))
            return parsed
        if consensus is None:
            return parsed
        parsed.consensus = consensus.model_copy(update={"id": parsed.id})
        parsed.annotation_hash = hash_annotation(parsed.consensus)
        for annotation in get_submitted_annotations(task):
            with suppress(ArcloopError):  # Only one that does not vote can be malformed.
                if _is_span_annotation(annotation):
                    is_voting = any(annotation is other for other in voting)
                    parsed.submissions.append(
                        self._read_submission(task, content, annotation, is_voting)
                    )
        for prediction in sorted(task["predictions"], key=lambda record: record["id"]):
            version = prediction["model_version"] or ""
            if version != UNTRAINED and not self.connection.is_own_version(version):
                with suppress(ArcloopError):
                    parsed.other_predictions[version] = self._parse_record(
                        task, content, prediction
                    )
        return parsed

    def _read_content(
        self, task: Json, parsed: AnnotatedTask, previous: AnnotatedTask | None
    ) -> TaskContent:
        try:
            content = self.client.read_content(task, self.config)
        except InputError:
            parsed.has_failed_download = self.config.is_text_url
            # A failed download must not count as a deleted annotation, which forces a cold start.
            if not (self.config.is_text_url and previous and previous.downloaded_content):
                raise
            content = previous.downloaded_content
        parsed.downloaded_content = content if self.config.is_text_url else None
        return content

    def _collect_unknown_labels(
        self, parsed: AnnotatedTask, annotations: list[Json], location: str
    ) -> None:
        result = [item for annotation in annotations for item in annotation.get("result") or []]
        for label in self.config.find_unknown_labels(result):
            if label.name in self.connection.ignored_labels:
                parsed.notes.add_omission("ignored label", location, quote_text(label.name))
            else:
                parsed.unknown_labels.add(label)

    def _read_submission(
        self, task: Json, content: TaskContent, annotation: Json, is_voting: bool
    ) -> Submission:
        suggestion = version = None
        prediction = _find_opened_prediction(task, annotation)
        if prediction and prediction["model_version"] != UNTRAINED:
            with suppress(ArcloopError):
                suggestion = self._parse_record(task, content, prediction)
                version = prediction["model_version"] or ""
        user = annotation.get("completed_by")
        user_id = user.get("id") if isinstance(user, dict) else user
        return Submission(
            task_id=task["id"],
            annotation_id=annotation["id"],
            annotator_id=user_id,
            annotator=_get_annotator_name(annotation, user_id),
            created_at=datetime.fromisoformat(annotation["created_at"]),
            updated_at=datetime.fromisoformat(annotation["updated_at"]),
            document=self._parse_record(task, content, annotation),
            is_voting=is_voting,
            is_imported=annotation.get("lead_time") is None,
            suggestion=suggestion,
            suggestion_version=version,
        )

    def _parse_record(self, task: Json, content: TaskContent, record: Json) -> Document:
        document = self.config.parse_result(content, record["result"] or [], Notes(), "")
        return document.model_copy(update={"id": task["id"]})


def read_submissions(project: Project) -> list[Submission]:
    """Return each person's annotations of a project, by task id.

    Raises:
        ArcloopError: The project is not connected, its Label Studio is unavailable, or its labeling
            config is not supported.
    """
    connection = project.require_running_label_studio()
    client = connection.create_client()
    config = parse_config(connection.fetch_project(client).label_config or "")
    tasks = map(TaskReader(client, connection, config).read_task, client.iterate_tasks([ANNOTATED]))
    return [submission for task in tasks for submission in task.submissions]


def read_unlabeled_documents(
    client: ProjectClient, config: LabelingConfig, limit: int
) -> list[Document]:
    """Return the texts of the first `limit` unannotated tasks that can be read.

    Raises:
        ServiceError: A request failed.
    """
    documents: list[Document] = []
    tasks = client.iterate_tasks([UNANNOTATED], ["id", "data"])
    while len(documents) < limit and (task := next(tasks, None)):
        with suppress(InputError):
            documents.append(Document(id=task["id"], text=client.read_text(task, config)))
    return documents


def _is_span_annotation(annotation: Json) -> bool:
    """Return False for an annotation that has only a class or a note."""
    result = annotation.get("result")
    return not result or any(is_span_result(item) for item in result)


def _find_opened_prediction(task: Json, annotation: Json) -> Json | None:
    predictions: list[Json] = task["predictions"]
    if (parent_id := annotation.get("parent_prediction")) is not None:
        return next((record for record in predictions if record["id"] == parent_id), None)
    # A resumed draft has no parent. The editor opens the newest prediction that exists by then.
    if not any(item.get("origin") in _SUGGESTED_ORIGINS for item in annotation["result"] or []):
        return None
    opened_at = datetime.fromisoformat(
        annotation.get("draft_created_at") or annotation["created_at"]
    )
    older = [p for p in predictions if datetime.fromisoformat(p["created_at"]) <= opened_at]
    return max(older, key=lambda record: record["id"], default=None)


def _get_annotator_name(annotation: Json, user_id: int | None) -> str:
    """`created_username` is "FIRST LAST EMAIL, ID", where the name may be empty."""
    username = str(annotation.get("created_username") or "").removesuffix(f", {user_id}")
    name, _, email = username.rpartition(" ")
    return name.strip() or email or f"user {user_id}"
