"""The routes of the status pages. They need the server's API key, if it has one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import httpx
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import HTMLResponse

from pa_labelstudio.backend_client import BACKEND_PATH
from pa_labelstudio.instance import find_running_instance
from pa_labelstudio.projects.store import Project, ProjectStore
from pa_labelstudio.status.page import PageLinks, render_index_page, render_project_page
from pa_labelstudio.status.report import get_project_status
from pa_labelstudio.status.run_links import find_run_url, has_report, read_report
from pa_model.errors import ArcloopError, InputError
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.servers import LOOPBACK, is_loopback
from pa_platform.settings import Settings

# Whoever can write to MLflow controls a report, so it must not run with this origin's credentials.
_REPORT_HEADERS = {"Content-Security-Policy": "sandbox allow-scripts"}


class StatusPages:
    def __init__(self, settings: Settings, get_registry: Callable[[], Registry]) -> None:
        self._store, self._get_registry = ProjectStore(settings.workspace), get_registry

    def get_index_page(self, request: Request) -> HTMLResponse:
        """Return the list of projects, or the page of the only one."""
        projects, links = self._store.list_projects(), self._build_links(request, ".")
        if len(projects) == 1:
            return self._render_project(projects[0], links)
        registry = self._require_registry()
        is_running = find_running_instance(self._store.workspace) is not None
        statuses = [get_project_status(project, registry, is_running) for project in projects]
        return HTMLResponse(render_index_page(statuses, links))

    def get_project_page(self, name: str, request: Request) -> HTMLResponse:
        project = self._require_project(name)
        return self._render_project(project, self._build_links(request, "../.."))

    def get_report_page(self, name: str) -> HTMLResponse:
        """Return the evaluation report of the project's champion."""
        reference = ModelReference(self._require_project(name).name)
        try:
            champion = self._require_registry().find_version(reference)
            if champion is None or not has_report(champion):
                raise HTTPException(404, f"the champion of {name} has no evaluation report.")
            return HTMLResponse(read_report(champion), headers=_REPORT_HEADERS)
        except ArcloopError as error:
            raise HTTPException(503, str(error)) from None

    def _render_project(self, project: Project, links: PageLinks) -> HTMLResponse:
        instance = find_running_instance(project.workspace)
        status = get_project_status(project, self._require_registry(), instance is not None)
        if status.champion:
            with suppress(ArcloopError):  # Such as an unavailable artifact store.
                run_url = find_run_url(status.champion, instance)
                is_local_only = run_url and is_loopback(httpx.URL(run_url).host)
                if is_loopback(links.viewer_host) or not is_local_only:
                    links = replace(links, run_url=run_url)
                links = replace(links, has_report=has_report(status.champion))
        return HTMLResponse(render_project_page(status, links))

    def _build_links(self, request: Request, root_path: str) -> PageLinks:
        return PageLinks(
            index_path=root_path + BACKEND_PATH,
            viewer_host=request.url.hostname or LOOPBACK,
            has_other_projects=len(self._store.list_projects()) > 1,
        )

    def _require_project(self, name: str) -> Project:
        try:
            return self._store.get_project(name).require_connected()
        except InputError as error:
            raise HTTPException(404, str(error)) from None

    def _require_registry(self) -> Registry:
        try:
            return self._get_registry()
        except ArcloopError as error:
            raise HTTPException(503, str(error)) from None


def add_status_routes(
    router: APIRouter, settings: Settings, get_registry: Callable[[], Registry]
) -> None:
    """Add the pages to the router of `BACKEND_PATH`."""
    pages = StatusPages(settings, get_registry)
    router.get("")(pages.get_index_page)
    router.get("/projects/{name}")(pages.get_project_page)
    router.get("/projects/{name}/report")(pages.get_report_page)
