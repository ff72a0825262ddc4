"""The HTTP API, as a FastAPI application that needs no Ray."""

from collections.abc import Callable, Sequence
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from pa_model import __version__
from pa_platform.settings import Settings
from pa_serve.extraction import run_extraction, select_model
from pa_serve.metrics import Metrics, MetricsMiddleware
from pa_serve.middleware import add_middleware, exempt_from_api_key, limit_concurrency
from pa_serve.model_cache import ModelCache
from pa_serve.pages import add_pages
from pa_serve.parsing import ThreadedParsingRoute, summarize_errors
from pa_serve.schemas import ExtractRequest, ExtractResponse, ModelDescription

_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    400: {"description": "The body is not text, or the Host is not local and no key is set."},
    401: {"description": "The API key is missing or wrong."},
    404: {"description": "There is no such model."},
    408: {"description": "The upload stalled."},
    413: {"description": "The body is too large."},
    503: {"description": "No model is served yet, the replica is busy, or MLflow is down."},
}

# It only describes the key in the OpenAPI schema. The middleware checks it.
_API_KEY = Depends(
    HTTPBearer(
        scheme_name="ARCLOOP_API_KEY",
        description="Required if the server was started with ARCLOOP_API_KEY.",
        auto_error=False,
    )
)

type Extension = Callable[[FastAPI, Settings, ModelCache], None]
"""Adds its own routes to the application."""


def create_api(
    settings: Settings, model: str | None, extensions: Sequence[Extension] = ()
) -> FastAPI:
    """Create the application, and load its default model.

    Args:
        settings: The API key and the location of the registry.
        model: The directory or the reference of the default model.
        extensions: Functions that add routes.

    Raises:
        ArcloopError: `model` cannot be loaded.
    """
    models, metrics = ModelCache(settings, model), Metrics()
    app = FastAPI(title="arcloop", version=__version__, docs_url=None, redoc_url=None)
    add_middleware(app, settings.api_key.get_secret_value() if settings.api_key else None)
    app.add_middleware(MetricsMiddleware, metrics=metrics)
    app.exception_handler(RequestValidationError)(_render_validation_error)
    app.router.route_class = ThreadedParsingRoute
    _add_routes(app, models, metrics)
    add_pages(app, models, requires_key=bool(settings.api_key))
    for extend in extensions:
        extend(app, settings, models)
    return app


def _add_routes(app: FastAPI, models: ModelCache, metrics: Metrics) -> None:
    exempt_from_api_key(app, "/health")
    limit_concurrency(app, "/v1/extract")

    @app.get("/health", name="health")
    async def check_health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/v1/model", responses=_ERROR_RESPONSES, dependencies=[_API_KEY])
    async def describe_model(model: str | None = None) -> ModelDescription:
        """Return the model's version and labels."""
        loaded = await select_model(models, model)
        return ModelDescription(
            model=loaded.name,
            run_id=loaded.run_id,
            preset=loaded.model.preset,
            entity_labels=list(loaded.model.entity_labels),
            relation_labels=list(loaded.model.relation_labels),
        )

    @app.post(
        "/v1/extract",
        name="extract_documents",
        response_model=ExtractResponse,
        responses=_ERROR_RESPONSES,
        dependencies=[_API_KEY],
    )
    async def handle_extraction(request: ExtractRequest) -> Response:
        """Find entities and relations. A document with `entities` gets relations over those."""
        response = await run_extraction(models, request)
        metrics.count_documents(response.model, len(response.documents))
        return Response(response.model_dump_json(), media_type="application/json")

    @app.get("/metrics", include_in_schema=False)
    async def get_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _render_validation_error(request: Request, error: RequestValidationError) -> JSONResponse:
    return JSONResponse({"detail": summarize_errors(error.errors())}, status_code=422)
