"""The routes under /label-studio: the ML backend protocol, the webhook and the status page."""

import asyncio
import logging

from fastapi import APIRouter, FastAPI, HTTPException, Request

from pa_labelstudio.backend.authentication import Authenticator
from pa_labelstudio.backend.controller_routes import ControllerRoutes
from pa_labelstudio.backend.handlers import run_in_request_thread, translate_errors
from pa_labelstudio.backend.interactive import predict_relations_of_new_spans
from pa_labelstudio.backend.predictions import TaskResult, predict_tasks, read_content
from pa_labelstudio.backend.schemas import PredictRequest, SetupRequest, WebhookEvent
from pa_labelstudio.backend.suggestion_service import SuggestionService
from pa_labelstudio.backend.teacher_runner import CallType, Deadline
from pa_labelstudio.backend_client import BACKEND_PATH, UNTRAINED, ControllerRoute
from pa_labelstudio.client import format_project_uid
from pa_labelstudio.labeling_config import LabelingConfig, parse_config
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.store import ProjectStore, Signal
from pa_labelstudio.status.routes import add_status_routes
from pa_model.errors import ArcloopError, InputError
from pa_model.formats.label_studio import Json
from pa_platform.registry.references import ModelReference
from pa_platform.settings import Settings
from pa_serve.middleware import exempt_from_api_key, limit_concurrency
from pa_serve.model_cache import ModelCache

logger = logging.getLogger(__name__)

TASK_TIMEOUT_SECONDS = 3
"""The longest that an annotator waits for the teacher."""
BATCH_TIMEOUT_SECONDS = 60
"""Label Studio waits 100 s for /predict."""
LIVE_SUFFIX = "+live"
"""No stored prediction has a version with it, so the label stream requests a new one."""

# These routes check a project's secret themselves. The status page needs the server's key.
_PROJECT_PATHS = ("/health", "/setup", "/versions", "/predict", "/webhook")
_CONTROLLER_PATHS = tuple(f"/{route}" for route in ControllerRoute)


class Backend:
    def __init__(self, settings: Settings, models: ModelCache) -> None:
        self._store, self._models = ProjectStore(settings.workspace), models
        self._authenticator = Authenticator(settings, self._store)
        self._service = SuggestionService(settings, self._store, models)
        self.controller_routes = ControllerRoutes(self._authenticator, self._service)
        models.set_fallback(self._service.find_teacher)

    def preload_models(self) -> None:
        """Label Studio gives /setup 3 s, which is too short to load a model."""
        for project in self._store.list_projects():
            try:
                self._models.get_model(ModelReference(project.name))
            except ArcloopError as error:
                logger.error("the model of %s did not load: %s", project.name, str(error))

    async def get_health(self, request: Request) -> dict[str, str]:
        self._authenticator.require_any_credential(request.headers)
        return {"status": "UP"}

    async def set_up(self, body: SetupRequest, request: Request) -> dict[str, str]:
        connection = self._authenticator.identify_project(request.headers, body.project)
        with translate_errors():
            if body.label_config:
                _parse_supported_config(body.label_config, connection)
            version = await self._get_version(connection)
            if connection:
                is_stale = await asyncio.to_thread(
                    self._service.are_predictions_stale, connection, body.label_config
                )
                version += LIVE_SUFFIX if is_stale else ""
        return {"model_version": version}

    async def list_versions(
        self, request: Request, body: SetupRequest | None = None
    ) -> dict[str, list[str]]:
        uid = body.project if body else ""
        connection = self._authenticator.identify_project(request.headers, uid)
        with translate_errors():
            return {"versions": [await self._get_version(connection)]}

    async def handle_prediction(
        self, body: PredictRequest, request: Request
    ) -> dict[str, list[TaskResult]]:
        connection = self._authenticator.identify_project(request.headers, body.project)
        with translate_errors():
            config = _parse_supported_config(body.label_config, connection)
            if body.params and body.params.context and len(body.tasks) == 1:
                result = await self._predict_interactively(
                    body.tasks[0], body.params.context.result, config, connection
                )
                version = await self._get_version(connection)
                return {"results": [{"result": result, "model_version": version}]}
            if connection:
                return {"results": await self._predict_for_project(body, connection)}
            if model := self._models.get_default():
                return {"results": await predict_tasks(body.tasks, config, model, None)}
            return {"results": [[] for _ in body.tasks]}

    async def receive_event(self, event: WebhookEvent, request: Request) -> dict[str, str]:
        """An event is only a hint: the controller reads the annotations itself."""
        uid = (
            format_project_uid(event.project.id, event.project.created_at) if event.project else ""
        )
        connection = self._authenticator.identify_project(request.headers, uid)
        is_training_request = event.action == "START_TRAINING"
        if connection is None:
            if is_training_request:
                raise HTTPException(409, "Attach this project with `arcloop connect` to train it.")
            return {"status": "not connected"}
        if event.action == "ANNOTATION_CREATED":
            await asyncio.to_thread(self._service.receive_annotation, connection, event)
        signal = Signal.TRAINING_REQUESTED if is_training_request else Signal.CHANGED
        self._store.get_project(connection.name).send_signal(signal)
        return {"status": "accepted"}

    async def _predict_for_project(
        self, body: PredictRequest, connection: Connection
    ) -> list[TaskResult]:
        deadline = Deadline.from_timeout(BATCH_TIMEOUT_SECONDS)
        if len(body.tasks) == 1:
            deadline = Deadline.from_timeout(TASK_TIMEOUT_SECONDS, CallType.INTERACTIVE)
        return await run_in_request_thread(
            lambda: self._service.predict_all(connection, body.tasks, body.label_config, deadline)
        )

    async def _predict_interactively(
        self,
        task: Json,
        sent_spans: list[Json],
        config: LabelingConfig,
        connection: Connection | None,
    ) -> list[Json]:
        model, client = self._models.get_default(), None
        if connection:
            reference, client = ModelReference(connection.name), connection.create_client()
            if model := await asyncio.to_thread(self._models.get_model, reference):
                config = config.add_former_names(connection.get_renamed_labels(model.name, config))
        content = await asyncio.to_thread(read_content, task, config, client)
        if not (model and content):
            return []
        return await predict_relations_of_new_spans(
            task, content, sent_spans, config, model, client
        )

    async def _get_version(self, connection: Connection | None) -> str:
        """A connected project has its own model. Any other gets the default one."""
        if connection:
            return await asyncio.to_thread(self._service.get_version, connection)
        model = self._models.get_default()
        return model.name if model else UNTRAINED


def mount_backend(app: FastAPI, settings: Settings, models: ModelCache) -> None:
    """Add the routes to the endpoint's application."""
    backend = Backend(settings, models)
    backend.preload_models()
    router = APIRouter(prefix=BACKEND_PATH, include_in_schema=False)
    router.get("/health")(backend.get_health)
    router.post("/setup")(backend.set_up)
    router.get("/versions")(backend.list_versions)
    router.post("/predict", response_model=None)(backend.handle_prediction)
    router.post("/webhook")(backend.receive_event)
    add_status_routes(router, settings, lambda: models.registry)
    backend.controller_routes.add_routes(router)
    exempt_from_api_key(app, *(BACKEND_PATH + p for p in (*_PROJECT_PATHS, *_CONTROLLER_PATHS)))
    limit_concurrency(app, *(BACKEND_PATH + path for path in ("/predict", *_CONTROLLER_PATHS)))
    app.include_router(router)


def _parse_supported_config(xml: str, connection: Connection | None) -> LabelingConfig:
    config = parse_config(xml)
    if config.is_text_url and connection is None:
        raise InputError("Texts in files need `arcloop connect`, to read them with a token.")
    return config
