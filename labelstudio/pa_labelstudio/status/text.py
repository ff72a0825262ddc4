"""Renders the output of `arcloop status`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from pa_labelstudio.backend_client import BACKEND_PATH
from pa_labelstudio.instance import Instance, find_running_instance
from pa_labelstudio.projects.store import ProjectStore
from pa_labelstudio.status import overview
from pa_labelstudio.status.learning_curve import build_learning_curve
from pa_labelstudio.status.report import ProjectStatus, get_project_status
from pa_labelstudio.status.run_links import find_run_url
from pa_model.errors import ArcloopError, InputError
from pa_platform.registry.client import Registry, open_registry
from pa_platform.registry.references import validate_model_name
from pa_platform.settings import Settings

MAX_LISTED_VERSIONS = 15
_TITLE_WIDTH = 11

type Row = tuple[str, str]
"""A title and a text. A row without a text is omitted."""


def render_status_lines(settings: Settings, name: str | None) -> list[str]:
    """Return the status of the model `name`, or of all models and projects.

    Raises:
        ArcloopError: There is no such model, or the registry is unavailable.
    """
    registry, instance = open_registry(settings), find_running_instance(settings.workspace)
    projects = {p.name: p for p in ProjectStore(settings.workspace).list_projects()}
    names = sorted({*registry.list_names(), *projects})
    if name and validate_model_name(name) not in names:
        raise InputError(f"there is no model {name!r}. Known: {', '.join(names) or 'none'}.")
    lines = []
    for model_name in [name] if name else names:
        rows: list[Row] = []
        if project := projects.get(model_name):
            status = get_project_status(project, registry, instance is not None)
            rows += _describe_project(status, instance)
        rows += _describe_versions(registry, model_name, includes_champion=project is None)
        lines += ["", model_name, *(f"  {t:<{_TITLE_WIDTH}}  {text}" for t, text in rows if text)]
    return lines[1:] or ["No model is registered, and no project is connected."]


def _describe_project(status: ProjectStatus, instance: Instance | None) -> Iterator[Row]:
    connection = status.connection
    for headline in overview.list_headlines(status) if connection else ():
        yield headline.title, headline.value
        yield "", headline.explanation
    yield from (("error", error) for error in status.errors)
    if connection is None:
        return
    yield "notice", status.selection_notice or ""
    curve = build_learning_curve(status.suggestions, status.results)
    yield "more data", overview.describe_last_gain(curve)
    yield "labels", overview.describe_scarce_labels(status)
    yield "teacher", overview.describe_unsupported_labels(status)
    yield "suggestions", _describe_sources(status)
    yield "agreement", overview.describe_agreement(status.annotations.agreement)
    if error_count := len(status.suspected_errors):
        yield "to review", f"{overview.format_count(error_count, 'suspected error')}, on the page"
    yield "project", f"{connection.title} at {connection.get_project_url()}"
    yield "page", f"{instance.url}{BACKEND_PATH}/projects/{status.name}" if instance else ""
    if status.champion:
        with suppress(ArcloopError):  # The version's run may have been deleted.
            yield "run", find_run_url(status.champion, instance) or ""


def _describe_sources(status: ProjectStatus) -> str:
    names_by_source = defaultdict(list)
    for row in status.suggestions.labels:
        names_by_source[row.shown.source.value if row.shown else "none"].append(row.label.name)
    return "; ".join(f"{source} for {', '.join(n)}" for source, n in names_by_source.items())


def _describe_versions(registry: Registry, name: str, includes_champion: bool) -> Iterator[Row]:
    state, versions = registry.get_state(name), registry.list_versions(name)
    if includes_champion:
        champion = next((v for v in versions if v.number == state.champion), None)
        yield (
            "live",
            f"{champion.full_name}: {champion.describe_promotion()}" if champion else "none",
        )
        yield "held", "the rollback holds until the next `arcloop promote`" if state.is_held else ""
    for version in versions[::-1][:MAX_LISTED_VERSIONS]:
        facts = [f"@{alias}" for alias, number in state.aliases.items() if number == version.number]
        if version.document_count is not None:
            facts.append(f"{version.document_count} documents")
        facts += [version.describe_gate(), "weights pruned" if version.is_pruned else ""]
        yield f"version {version.number}", "; ".join(filter(None, facts)) or "registered"
