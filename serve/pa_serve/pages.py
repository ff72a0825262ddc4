"""The pages for people: the try page with its routes, and the viewer of the OpenAPI schema."""

import asyncio
from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, HTMLResponse

from pa_model.visualization import render_attention, render_document
from pa_serve.extraction import run_extraction, select_model
from pa_serve.middleware import limit_concurrency
from pa_serve.model_cache import ModelCache
from pa_serve.schemas import AttentionRequest, DrawingResponse, ExtractRequest


def add_pages(app: FastAPI, models: ModelCache, *, requires_key: bool) -> None:
    """Add `/` and `/docs`, neither of which loads anything from another host.

    Args:
        app: The application, with its middleware.
        models: The models that the try page uses.
        requires_key: Whether the try page's curl example sends the API key.
    """
    limit_concurrency(app, "/draw", "/attention")
    try_page = _read_template("try.html").replace("{{ requires_key }}", str(requires_key).lower())
    docs_page = _read_template("docs.html")
    viewer_directory = files("fastapi_offline") / "static"

    @app.get("/", include_in_schema=False)
    async def get_try_page() -> HTMLResponse:
        return HTMLResponse(try_page)

    @app.get("/docs", include_in_schema=False)
    async def get_docs_page() -> HTMLResponse:
        return HTMLResponse(docs_page)

    # Not a mount, under which each unknown path would get its own series of metrics.
    @app.get("/docs/swagger-ui.js", include_in_schema=False)
    async def get_viewer_script() -> FileResponse:
        return FileResponse(str(viewer_directory / "swagger-ui-bundle.js"))

    @app.get("/docs/swagger-ui.css", include_in_schema=False)
    async def get_viewer_styles() -> FileResponse:
        return FileResponse(str(viewer_directory / "swagger-ui.css"))

    @app.post("/draw", include_in_schema=False)
    async def draw_documents(request: ExtractRequest) -> Response:
        extraction = await run_extraction(models, request)
        html = await asyncio.to_thread("".join, map(render_document, extraction.documents))
        response = DrawingResponse.model_construct(extraction=extraction, html=html)
        return Response(response.model_dump_json(), media_type="application/json")

    @app.post("/attention", include_in_schema=False)
    async def draw_attention(request: AttentionRequest) -> HTMLResponse:
        model = (await select_model(models, request.model)).model
        document, relation = request.document, request.document.relations[request.relation_index]
        words = await asyncio.to_thread(model.compute_attention, document, relation)
        return HTMLResponse(render_attention(document, relation, words))


def _read_template(name: str) -> str:
    return (files("pa_serve") / "templates" / name).read_text(encoding="utf-8")
