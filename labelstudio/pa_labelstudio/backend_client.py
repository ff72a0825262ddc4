"""Calls arcloop's ML backend on behalf of a project."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import Any

import httpx
from pydantic import BaseModel

from pa_labelstudio.labeling_config import Label
from pa_model.document import Document
from pa_model.errors import ServiceError
from pa_model.formats.label_studio import Json
from pa_platform.suggestions.record import Retest, Source, SourcePredictions

BACKEND_PATH = "/label-studio"
BACKEND_USER = "arcloop"
"""The user name in a connected project's Basic credentials."""
UNTRAINED = "untrained"
"""The version that the backend reports to a project that is not connected, without a model."""
TEACHER_VERSION_NUMBER = 0
"""A connected project's version is `name/0` until it has a champion."""

_TIMEOUT_SECONDS = 600


def is_teacher_version(version: str) -> bool:
    """Return whether `version` stands for the teacher, and so has no model directory."""
    return version.endswith(f"/{TEACHER_VERSION_NUMBER}")


class ControllerRoute(StrEnum):
    PREDICT = "controller/predict"
    SCORE = "controller/score"
    RETEST = "controller/retest"
    LABEL = "controller/label"
    STATUS = "controller/status"


class ScoredTask(BaseModel):
    predictions: SourcePredictions
    tagger_version: str | None
    is_complete: bool
    """False if the teacher was too slow, or has failed."""


class SourceStatus(BaseModel):
    labels: dict[Source, list[Label]] = {}
    """The labels that each available source can predict."""
    teacher_error: str | None = None
    has_backlog: bool = False
    """Whether the teacher is still learning from a bulk import. Each status request advances it."""

    @property
    def is_teacher_loading(self) -> bool:
        return Source.TEACHER not in self.labels and not self.teacher_error


class BackendClient:
    """Every method raises `ServiceError` if the backend is unreachable or returns an error."""

    def __init__(self, server_url: str, project_uid: str, secret: str) -> None:
        self._url, self._project_uid = f"{server_url}{BACKEND_PATH}", project_uid
        self._auth = (BACKEND_USER, secret)

    def get_served_version(self) -> str:
        return str(self._send_request("GET", "versions")["versions"][0])

    def predict_tasks(self, tasks: list[Json], label_config: str) -> list[Json | None]:
        """Return a prediction for each leading task that is done within a few seconds.

        A task whose text cannot be read gets None.
        """
        inputs = [{"id": task["id"], "data": task["data"]} for task in tasks]
        results = self._post_request(ControllerRoute.PREDICT, label_config, tasks=inputs)
        return [prediction or None for prediction in results]

    def score_tasks(self, annotations: Sequence[Document], label_config: str) -> list[ScoredTask]:
        """Return each task's predictions by the sources that have not seen its annotation."""
        documents = [{"id": document.id, "text": document.text} for document in annotations]
        results = self._post_request(ControllerRoute.SCORE, label_config, documents=documents)
        return list(map(ScoredTask.model_validate, results))

    def retest_tasks(
        self, annotations: Sequence[Document], label_config: str
    ) -> list[Retest | None]:
        """Return the champion's prediction for each task, or None if it has trained on it."""
        documents = [{"text": document.text} for document in annotations]
        results = self._post_request(ControllerRoute.RETEST, label_config, documents=documents)
        return [result and Retest.model_validate(result) for result in results]

    def label_texts(
        self, unlabeled: Sequence[Document], training: Sequence[Document], label_config: str
    ) -> list[Document]:
        """Return the teacher's predictions for those of `unlabeled` that it can finish quickly.

        The teacher uses only the annotations in `training`.
        """
        results = self._post_request(
            ControllerRoute.LABEL,
            label_config,
            documents=[{"text": document.text} for document in unlabeled],
            training_ids=[document.id for document in training],
        )
        return list(map(Document.model_validate, results))

    def get_source_status(self, label_config: str) -> SourceStatus:
        return SourceStatus.model_validate(self._post_request(ControllerRoute.STATUS, label_config))

    def _post_request(self, route: ControllerRoute, label_config: str, **fields: object) -> Any:
        return self._send_request("POST", route, label_config=label_config, **fields)

    def _send_request(self, method: str, route: str, **fields: object) -> Any:
        url, body = f"{self._url}/{route}", {"project": self._project_uid, **fields}
        try:
            response = _get_http_client().request(method, url, json=body, auth=self._auth)
        except httpx.HTTPError as error:
            raise ServiceError(f"{method} {url} failed: {error}") from None
        if response.is_error:
            status = response.status_code
            raise ServiceError(f"{method} {url} returned HTTP {status}: {response.text[:300]}")
        return response.json()


@cache
def _get_http_client() -> httpx.Client:
    return httpx.Client(timeout=_TIMEOUT_SECONDS, trust_env=False)
