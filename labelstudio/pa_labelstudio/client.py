"""The typed client of Label Studio's API, and the only module that uses its SDK.

Every method raises `ServiceError` if Label Studio is unreachable or rejects the request.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any

import httpx
from cachetools import LRUCache, cached
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.parse_error import ParsingError
from pydantic import BaseModel, ConfigDict, ValidationError

from pa_labelstudio.api_errors import describe_api_error, reject_redirect
from pa_labelstudio.labeling_config import LabelingConfig
from pa_labelstudio.task_queries import TaskFilter, TaskPage, build_query_parameters
from pa_model.errors import InputError, ServiceError
from pa_model.formats.label_studio import Json, TaskContent
from pa_platform.servers import is_loopback

PAGE_SIZE = 200
MAX_CONNECTIONS = 8
"""To one server, for all projects. Many more would exhaust its database's connections."""
UNCERTAINTY_SAMPLING = "Uncertainty sampling"
_TIMEOUT_SECONDS = 120
_PROJECT_RESOURCE = "project. Its id is the number after /projects/ in its URL"
_FILE_PATH_PREFIXES = ("/data/", "/storage-data/uploaded/")


class RecordKind(StrEnum):
    """The records of a task that hold a result. Each value is the task's field and the API path."""

    ANNOTATION = "annotations"
    DRAFT = "drafts"
    PREDICTION = "predictions"


class _Resource(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True, hide_input_in_errors=True)

    id: int


class ProjectInfo(_Resource):
    title: str | None
    created_at: datetime
    label_config: str | None
    sampling: str | None
    show_collab_predictions: bool | None
    """Whether annotators see predictions."""
    model_version: str | None
    """The selected version: a backend's title, or the version of stored predictions."""
    expert_instruction: str | None = None
    """The instructions for annotators, as HTML."""
    maximum_annotations: int = 1
    overlap_cohort_percentage: int = 100

    @property
    def uid(self) -> str:
        return format_project_uid(self.id, self.created_at)


class BackendInfo(_Resource):
    url: str
    title: str | None
    description: str | None


class WebhookInfo(_Resource):
    url: str


def format_project_uid(project_id: int, created_at: datetime) -> str:
    """Return the project's name in requests to a backend. A cloned server repeats it."""
    return f"{project_id}.{int(created_at.timestamp())}"


class LabelStudioClient:
    """A client of one Label Studio server. No request is ever repeated."""

    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token

    def list_projects(self) -> list[ProjectInfo]:
        with self._use_sdk() as sdk:
            return [ProjectInfo.model_validate(project) for project in sdk.projects.list()]

    def create_project(self, title: str, label_config: str) -> int:
        with self._use_sdk() as sdk:
            return int(sdk.projects.create(title=title, label_config=label_config).id)

    @contextmanager
    def _use_sdk(self, resource: str = "resource") -> Iterator[Any]:
        """Yield the SDK, and translate its errors. Its own types mark every field optional."""
        try:
            yield _create_sdk(self.url, self._token)
        except httpx.HTTPError as error:
            raise ServiceError(
                f"cannot reach Label Studio at {self.url}: {error}. "
                "Check the URL, and that the server is running."
            ) from None
        except ApiError as error:
            cause = describe_api_error(error.status_code, error.body, resource)
            raise ServiceError(f"Label Studio at {self.url} {cause}") from None
        except json.JSONDecodeError, ParsingError:  # These quote the body, which may hold secrets.
            raise self._build_unexpected_response_error() from None

    def _build_unexpected_response_error(self) -> ServiceError:
        return ServiceError(
            f"{self.url} did not answer with the expected JSON. Give the URL of Label Studio "
            "itself, with its path prefix if it has one."
        )

    def _send_request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        parameters: Json | None = None,
        resource: str | None = None,
    ) -> Any:
        """Call a route directly, where the SDK lacks the method or a parameter."""
        with self._use_sdk(resource or path) as sdk:
            response = _get_http_client(self.url).request(
                method,
                self.url + path,
                json=body,
                params=parameters,
                headers=sdk.get_auth_headers(),
            )
            if response.is_error:
                is_json = "json" in response.headers.get("content-type", "")
                raise ApiError(
                    status_code=response.status_code, body=response.json() if is_json else None
                )
            return response.json() if response.content else None


class ProjectClient(LabelStudioClient):
    """A client of one project. Tasks and results are JSON, as `pa_model.formats` reads them."""

    def __init__(self, url: str, token: str, project_id: int) -> None:
        super().__init__(url, token)
        self.project_id = project_id

    def get_project(self) -> ProjectInfo:
        return self._request_project("GET")

    def update_project(self, **settings: str | int) -> ProjectInfo:
        return self._request_project("PATCH", settings)

    def count_predictions_by_version(self) -> dict[str, int]:
        counts = self._send_request("GET", f"/api/projects/{self.project_id}/model-versions/")
        return {version: count for version, count in counts.items() if count}

    def query_tasks(
        self,
        filters: Sequence[TaskFilter],
        limit: int,
        fields: Sequence[str] | None = None,
        ordering: str = "id",
    ) -> TaskPage:
        """Return the first `limit` tasks that match all `filters`, and the totals of all matches.

        Args:
            filters: The conditions, which determine the cost of the request.
            limit: The page size. The server may return fewer tasks.
            fields: The only fields to return. None also returns annotations and predictions.
            ordering: A column, with the prefix `-` for descending order.
        """
        parameters = {"project": self.project_id, "page_size": limit}
        body = self._send_request(
            "GET",
            "/api/tasks/",
            parameters=parameters | build_query_parameters(filters, ordering, fields),
            resource=_PROJECT_RESOURCE,
        )
        return TaskPage(body["tasks"], body["total"], body["total_annotations"])

    def iterate_tasks(
        self, filters: Sequence[TaskFilter] = (), fields: Sequence[str] | None = None
    ) -> Iterator[Json]:
        """Yield all matches. It pages by id, which is stable under deletions: `fields` needs it."""
        cursor: list[TaskFilter] = []
        while True:
            page = self.query_tasks([*filters, *cursor], PAGE_SIZE, fields)
            yield from page.tasks
            if not page.tasks or len(page.tasks) >= page.task_count:
                return
            cursor = [TaskFilter("id", "greater", page.tasks[-1]["id"])]

    def count_tasks(self, filters: Sequence[TaskFilter]) -> int:
        return self.query_tasks(filters, 1, ["id"]).task_count

    def import_tasks(self, tasks: list[Json]) -> None:
        with self._use_sdk() as sdk:
            sdk.projects.import_tasks(self.project_id, request=tasks)

    def create_annotation(self, task_id: int, result: list[Json]) -> None:
        with self._use_sdk() as sdk:
            sdk.annotations.create(task_id, result=result)

    def import_predictions(self, predictions: list[Json]) -> int:
        """Store predictions, and return how many were stored: invalid ones are dropped.

        Unless it is the embedded one, Label Studio then recounts every task of the project.
        """
        with self._use_sdk() as sdk:
            response = sdk.projects.import_predictions(self.project_id, request=predictions)
            return int(response.created)

    def create_prediction(self, prediction: Json) -> None:
        self._send_request("POST", "/api/predictions/", prediction, resource="task")

    def delete_prediction(self, prediction_id: int) -> None:
        with self._use_sdk() as sdk:
            sdk.predictions.delete(prediction_id)

    def list_drafts(self, task_id: int) -> list[Json]:
        """Return the drafts of every annotator. A listed task has only the caller's own."""
        return list(self._send_request("GET", f"/api/tasks/{int(task_id)}/drafts"))

    def get_result(self, kind: RecordKind, record_id: int) -> list[Json]:
        return list(self._send_request("GET", f"/api/{kind}/{record_id}/")["result"] or [])

    def update_result(self, kind: RecordKind, record_id: int, result: list[Json]) -> None:
        self._send_request("PATCH", f"/api/{kind}/{record_id}/", {"result": result})

    def list_backends(self) -> list[BackendInfo]:
        with self._use_sdk() as sdk:
            return [BackendInfo.model_validate(b) for b in sdk.ml.list(project=self.project_id)]

    def save_backend(
        self, backend_id: int | None, url: str, title: str, description: str, auth: tuple[str, str]
    ) -> None:
        """Update the ML backend `backend_id`, or create one if it is None."""
        fields = {"project": self.project_id, "url": url, "title": title}
        fields |= {"description": description, "auth_method": "BASIC_AUTH"}
        fields |= {"basic_auth_user": auth[0], "basic_auth_pass": auth[1]}
        with self._use_sdk() as sdk:
            if backend_id is None:
                sdk.ml.create(**fields)
            else:
                sdk.ml.update(backend_id, **fields)

    def delete_backend(self, backend_id: int) -> None:
        with self._use_sdk() as sdk:
            sdk.ml.delete(backend_id)

    def start_training(self, backend_id: int) -> None:
        with self._use_sdk() as sdk:
            sdk.ml.train(backend_id)

    def list_webhooks(self) -> list[WebhookInfo]:
        with self._use_sdk() as sdk:
            webhooks = sdk.webhooks.list(project=str(self.project_id))
            return [WebhookInfo.model_validate(webhook) for webhook in webhooks]

    def save_webhook(self, webhook_id: int | None, url: str, bearer_token: str) -> None:
        """Update the webhook `webhook_id`, or create one if it is None, to send all events."""
        fields: Json = {"url": url, "headers": {"Authorization": f"Bearer {bearer_token}"}}
        fields |= {"is_active": True, "send_payload": True, "send_for_all_actions": True}
        with self._use_sdk() as sdk:
            if webhook_id is None:
                sdk.webhooks.create(project=self.project_id, **fields)
            else:
                sdk.webhooks.update(webhook_id, **fields)

    def delete_webhook(self, webhook_id: int) -> None:
        with self._use_sdk() as sdk:
            sdk.webhooks.delete(webhook_id)

    def read_text(self, task: Json, config: LabelingConfig) -> str:
        """Return the plain text of `read_content`."""
        return self.read_content(task, config).text

    def read_content(self, task: Json, config: LabelingConfig) -> TaskContent:
        """Return the task's content, downloaded if the config says that the field is a URL.

        Raises:
            InputError: The task has no text, or its file cannot be downloaded.
        """
        value = config.require_text_field(task)
        if not config.is_text_url:
            return config.parse_content(value)
        file_url = self._resolve_file_url(value)
        try:
            with self._use_sdk() as sdk:
                response = _get_http_client(self.url).get(file_url, headers=sdk.get_auth_headers())
        except ServiceError as error:
            raise InputError(f"its file cannot be downloaded: {error}") from None
        if response.is_error:
            raise InputError(f"Label Studio returned HTTP {response.status_code} for its file")
        # The editor decodes in the same way, so offsets agree.
        return config.parse_content(response.content.decode("utf-8-sig", errors="replace"))

    def _resolve_file_url(self, reference: str) -> httpx.URL:
        """Return the URL of a file on this server. A task cannot name another server or route."""
        base = httpx.URL(self.url)
        prefix = base.path.rstrip("/")
        try:
            target = base.join(prefix * reference.startswith(_FILE_PATH_PREFIXES) + reference)
        except httpx.InvalidURL:
            target = httpx.URL()
        if (
            (target.scheme, target.netloc) != (base.scheme, base.netloc)
            or not target.path.startswith(tuple(prefix + path for path in _FILE_PATH_PREFIXES))
            or ".." in target.path.split("/")
        ):
            raise InputError(
                "its text is not a file of this Label Studio. Upload the file there, serve it "
                "through local storage, or put the text in the task."
            )
        return target

    def _request_project(self, method: str, settings: Json | None = None) -> ProjectInfo:
        # Without `include`, Label Studio computes ten counts over all tasks of the project.
        path = f"/api/projects/{self.project_id}/"
        parameters = {"include": ",".join(ProjectInfo.model_fields)}
        body = self._send_request(method, path, settings, parameters, _PROJECT_RESOURCE)
        try:
            return ProjectInfo.model_validate(body)
        except ValidationError:
            raise self._build_unexpected_response_error() from None


# With a condition, threads that start together get the same client.
@cached(LRUCache(maxsize=64), condition=threading.Condition())
def _get_http_client(url: str) -> httpx.Client:
    return httpx.Client(
        timeout=_TIMEOUT_SECONDS,
        limits=httpx.Limits(max_connections=MAX_CONNECTIONS),
        # A proxy from the environment must not see the token of a Label Studio on this machine.
        trust_env=not is_loopback(httpx.URL(url).host),
        event_hooks={"response": [reject_redirect]},
    )


@lru_cache(maxsize=64)
def _create_sdk(url: str, token: str) -> Any:
    from label_studio_sdk import LabelStudio  # Slow, and a deployment may have no project.

    # A retry would repeat a POST whose response was lost, and so duplicate what it created.
    return LabelStudio(
        base_url=url,
        api_key=token,
        httpx_client=_get_http_client(url),
        timeout=_TIMEOUT_SECONDS,
        max_retries=0,
    )
