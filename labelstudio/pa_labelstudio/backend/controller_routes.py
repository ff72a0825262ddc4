"""The routes that only a project's controller task calls. Each answers within its timeout."""

from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request

from pa_labelstudio.backend.authentication import Authenticator
from pa_labelstudio.backend.handlers import run_in_request_thread, translate_errors
from pa_labelstudio.backend.predictions import TaskResult
from pa_labelstudio.backend.project_sources import ProjectSources
from pa_labelstudio.backend.schemas import PredictRequest, ProjectRequest, TextsRequest
from pa_labelstudio.backend.suggestion_service import SuggestionService
from pa_labelstudio.backend.teacher_runner import CallType, Deadline
from pa_labelstudio.backend_client import ControllerRoute, ScoredTask, SourceStatus
from pa_labelstudio.projects.connection import Connection
from pa_model.document import Document
from pa_platform.suggestions.record import Retest

TIMEOUT_SECONDS = 3
"""A project's other activities wait for these requests."""
LABELING_TIMEOUT_SECONDS = 20
"""A training starts with the labels that are ready by then. Most come from the teacher's cache."""


class ControllerRoutes:
    def __init__(self, authenticator: Authenticator, service: SuggestionService) -> None:
        self._authenticator, self._service = authenticator, service

    def add_routes(self, router: APIRouter) -> None:
        router.post(f"/{ControllerRoute.PREDICT}", response_model=None)(self.predict_tasks)
        router.post(f"/{ControllerRoute.SCORE}")(self.score_tasks)
        router.post(f"/{ControllerRoute.RETEST}")(self.retest_tasks)
        router.post(f"/{ControllerRoute.LABEL}")(self.label_texts)
        router.post(f"/{ControllerRoute.STATUS}")(self.get_source_status)

    async def predict_tasks(self, body: PredictRequest, request: Request) -> list[TaskResult]:
        connection, deadline = (
            self._identify_project(body, request),
            Deadline.from_timeout(TIMEOUT_SECONDS),
        )
        return await self._run_in_thread(
            lambda: self._service.predict_prefix(
                connection, body.tasks, body.label_config, deadline
            )
        )

    async def score_tasks(self, body: TextsRequest, request: Request) -> list[ScoredTask]:
        deadline = Deadline.from_timeout(TIMEOUT_SECONDS)
        return await self._run_with_sources(
            body, request, lambda sources: [sources.score_task(d, deadline) for d in body.documents]
        )

    async def retest_tasks(self, body: TextsRequest, request: Request) -> list[Retest | None]:
        texts = [document.text for document in body.documents]
        return await self._run_with_sources(
            body, request, lambda sources: sources.retest_texts(texts)
        )

    async def label_texts(self, body: TextsRequest, request: Request) -> list[Document]:
        texts, deadline = (
            [d.text for d in body.documents],
            Deadline.from_timeout(LABELING_TIMEOUT_SECONDS),
        )
        return await self._run_with_sources(
            body, request, lambda sources: sources.label_texts(texts, body.training_ids, deadline)
        )

    async def get_source_status(self, body: ProjectRequest, request: Request) -> SourceStatus:
        deadline = Deadline.from_timeout(TIMEOUT_SECONDS, CallType.PREPARATION)
        return await self._run_with_sources(
            body, request, lambda sources: sources.get_status(deadline)
        )

    def _identify_project(self, body: ProjectRequest, request: Request) -> Connection:
        if connection := self._authenticator.identify_project(request.headers, body.project):
            return connection
        raise HTTPException(409, f"The project {body.project!r} is not connected.")

    async def _run_with_sources[Result](
        self, body: ProjectRequest, request: Request, function: Callable[[ProjectSources], Result]
    ) -> Result:
        connection = self._identify_project(body, request)
        return await self._run_in_thread(
            lambda: function(self._service.get_sources(connection, body.label_config))
        )

    async def _run_in_thread[Result](self, function: Callable[[], Result]) -> Result:
        with translate_errors():
            return await run_in_request_thread(function)
