"""Connects a Label Studio project to the running arcloop."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from pa_labelstudio.backend_client import BACKEND_PATH
from pa_labelstudio.client import UNCERTAINTY_SAMPLING, ProjectClient, ProjectInfo
from pa_labelstudio.instance import Instance, find_running_instance
from pa_labelstudio.labeling_config import LabelingConfig, LabelKind, parse_config
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.disconnect import (
    SAMPLING_SETTING,
    restore_project,
)
from pa_labelstudio.projects.overlap import set_overlap
from pa_labelstudio.projects.records import DamagedRecordError
from pa_labelstudio.projects.registration import find_backend, register_backend
from pa_labelstudio.projects.selection import (
    describe_selection,
    log_setting_change,
    update_selection,
)
from pa_labelstudio.projects.sources import (
    Sources,
    check_label_set,
    resolve_requested_model,
    resolve_served_model,
)
from pa_labelstudio.projects.starting_model import import_starting_model
from pa_labelstudio.projects.state import ModelReview
from pa_labelstudio.projects.store import Project, ProjectStore, Signal
from pa_model.config import TrainConfig
from pa_model.errors import ArcloopError, InputError
from pa_model.labels import LabelSet
from pa_platform.registry.client import Registry
from pa_platform.registry.references import derive_model_name
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ConnectOptions:
    """On a repeated `connect`, an option that is None keeps its stored value."""

    name: str | None = None
    backend_url: str | None = None
    """The URL at which Label Studio reaches arcloop, if not the instance's own."""
    config: TrainConfig | None = None
    least_certain_first: bool = False
    overlap_percentage: int | None = None
    """The share of the tasks that get two annotators."""
    labels: LabelSet | None = None
    starting_model: str | None = None
    """A model's directory or reference, or a label file. By default, the served model."""
    label_mapping: Mapping[str, str] = field(default_factory=dict)
    """The project's name for labels of `starting_model`."""
    is_embedded: bool = False


def connect_project(
    settings: Settings, url: str, token: str, project_id: int, options: ConnectOptions
) -> Connection:
    """Add the backend and the webhook to a project, and store the connection. Safe to repeat.

    If a first connection fails, the workspace and the project are left as they were.

    Args:
        settings: Name the workspace, in which arcloop must be running.
        url: The URL of Label Studio, as `parse_server_url` returns it.
        token: A personal access token or a legacy token.
        project_id: The project's id in Label Studio.
        options: The model's name, what it starts from, the training settings and the task order.

    Raises:
        ArcloopError: The project is not supported, its name is taken, or a request failed.
    """
    instance = require_running_instance(settings)
    if not (token.isascii() and token.isprintable()):
        raise InputError("the token has a line break or a non-ASCII character. Copy it again.")
    store, client = ProjectStore(settings.workspace), ProjectClient(url, token, project_id)
    info = client.get_project()
    labeling_config = parse_config(info.label_config or "")
    if not labeling_config.list_labels(LabelKind.RELATION):
        logger.warning(
            "The labeling config has no relations, so arcs can have no labels. To learn them, add "
            '<Relations choice="single"><Relation value="owns"/></Relations> with your own values.'
        )
    project = store.get_project(_choose_name(store, url, info, options.name))
    sources = _resolve_sources(settings, project, instance, labeling_config, options)
    options = replace(options, labels=sources.labels)
    fields = {"name": project.name, "title": info.title or "", "url": url, "token": token}
    with project.get_lock():
        with settings.workspace.get_lock("project-names"):
            _choose_name(store, url, info, project.name)  # Another `connect` may have finished.
            is_new, previous = not project.is_connected, _load_previous_connection(project)
            connection = _build_connection(fields, info, previous, options, instance)
            # Label Studio calls a backend while it adds it, so the backend must know the secret.
            project.save_connection(connection)
        try:
            find_backend(client, connection)
            if sources.model:
                import_starting_model(project, Registry(settings), sources.model)
            _configure_project(project, client, instance, options, is_new)
        except BaseException:
            if previous:
                project.save_connection(previous)
            elif is_new:
                _undo_connection(project, client)
            raise
        connection = project.load_connection().model_copy(update={"is_confirmed": True})
        project.save_connection(connection)
    project.send_signal(Signal.CHANGED)
    if not options.is_embedded:
        status_url = f"{instance.url}{BACKEND_PATH}/projects/{project.name}"
        logger.info("Connected %r. Its status is at %s", info.title, status_url)
    return connection


def require_running_instance(settings: Settings) -> Instance:
    if instance := find_running_instance(settings.workspace):
        return instance
    raise InputError(f"no arcloop runs in {settings.home}. Start `arcloop serve` there first.")


def parse_server_url(text: str) -> str:
    """Return a server's base URL, also from the URL of a project's page.

    Raises:
        InputError: `text` is not an HTTP URL, or holds credentials.
    """
    if "@" in text:
        raise InputError("the URL must not hold a user name or a password. Use a token.")
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(f"{text!r} is not a URL such as http://localhost:8080.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.partition('/projects')[0].rstrip('/')}"


def find_stored_token(settings: Settings, url: str) -> str | None:
    """Return the token of another connected project of the Label Studio at `url`."""
    connections = ProjectStore(settings.workspace).list_connections()
    return next((c.token for c in connections if c.is_same_server(url)), None)


def _choose_name(store: ProjectStore, url: str, info: ProjectInfo, name: str | None) -> str:
    """Return the model's name. A project has one model, and a model one project."""
    connections = {connection.name: connection for connection in store.list_connections()}
    for connection in connections.values():
        if connection.is_same_project(url, info.uid):
            if name not in (None, connection.name):
                raise InputError(f"this project is connected as {connection.name}. Omit --name.")
            return connection.name
    name = name or f"{derive_model_name(info.title or '')}-{info.id}"
    if other := connections.get(name):
        raise InputError(
            f"the model {name} belongs to the project {other.title!r} at {other.url}. Choose "
            f"another with --name. If that server has moved, run `arcloop disconnect {name} "
            "--local` first."
        )
    return name


def _resolve_sources(
    settings: Settings,
    project: Project,
    instance: Instance,
    config: LabelingConfig,
    options: ConnectOptions,
) -> Sources:
    sources = Sources()
    if options.starting_model:
        sources = resolve_requested_model(options.starting_model, config, options.label_mapping)
    elif options.label_mapping:
        raise InputError("--map renames the labels of --from MODEL. Give that too.")
    elif instance.model and not options.is_embedded:
        sources = resolve_served_model(instance.model, project, Registry(settings), config)
        if (previous := _load_previous_connection(project)) and previous.labels:
            sources = sources._replace(labels=None)
    labels = options.labels or sources.labels
    # `up` adds the labels of its label file to the config.
    if labels and not options.is_embedded:
        check_label_set(labels, config)
    return Sources(sources.model, labels)


def _load_previous_connection(project: Project) -> Connection | None:
    with suppress(DamagedRecordError):
        return project.load_connection() if project.is_connected else None
    return None


def _build_connection(
    fields: dict[str, str],
    info: ProjectInfo,
    previous: Connection | None,
    options: ConnectOptions,
    instance: Instance,
) -> Connection:
    return Connection.model_validate(
        (dict(previous) if previous else {"is_confirmed": False})
        | fields
        | {"project_id": info.id, "uid": info.uid}
        | {"backend_url": options.backend_url or instance.url}
        | ({"config": options.config} if options.config else {})
        | ({"labels": options.labels} if options.labels else {})
        | ({"is_embedded": True} if options.is_embedded else {})
    )


def _configure_project(
    project: Project,
    client: ProjectClient,
    instance: Instance,
    options: ConnectOptions,
    is_new: bool,
) -> None:
    connection = project.load_connection()
    version = connection.create_backend_client(instance.url).get_served_version()
    register_backend(client, connection, version)
    if is_new and not options.is_embedded:
        logger.info("%s: added the model and the webhook, under Settings", project.name)
    sampling = client.get_project().sampling
    if options.least_certain_first and sampling != UNCERTAINTY_SAMPLING:
        project.save_connection(connection.model_copy(update={"original_sampling": sampling}))
        client.update_project(sampling=UNCERTAINTY_SAMPLING)
        log_setting_change(project.name, SAMPLING_SETTING, sampling, UNCERTAINTY_SAMPLING)
    if options.overlap_percentage is not None:
        set_overlap(project, client, options.overlap_percentage)
    if notice := describe_selection(update_selection(project, client, version, ModelReview())):
        logger.info("%s: %s", project.name, notice)


def _undo_connection(project: Project, client: ProjectClient) -> None:
    try:
        with suppress(ArcloopError):  # The caller reports the original error.
            restore_project(client, project.load_connection())
    finally:
        project.delete()
