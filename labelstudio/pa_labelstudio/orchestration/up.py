"""`arcloop up`: Label Studio, Ray, MLflow, the endpoint and the controller, connected."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pa_labelstudio.backend_client import BACKEND_PATH
from pa_labelstudio.embedded.seeding import (
    find_latest_project_name,
    seed_project,
    update_embedded_urls,
)
from pa_labelstudio.embedded.server import Login, ensure_login, start_label_studio
from pa_labelstudio.instance import Instance, find_running_instance, register_instance
from pa_labelstudio.orchestration.services import (
    check_bind_address,
    run_controller,
    run_endpoint,
    stop_on_signal,
)
from pa_labelstudio.projects.connect import ConnectOptions
from pa_labelstudio.projects.store import ProjectStore
from pa_model.config import TrainConfig
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.labels import LabelSet, read_label_file
from pa_platform.registry.references import CHAMPION, derive_model_name, validate_model_name
from pa_platform.registry.tracking import Tracking
from pa_platform.servers import LOOPBACK, get_local_url, require_free_port, start_mlflow_ui
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class UpOptions:
    sources: list[str]
    sample_directory: Path
    """The data and the labels of a new workspace, without `sources` and `label_file`."""
    label_file: Path | None
    name: str | None
    config: TrainConfig | None
    least_certain_first: bool
    max_passage_length: int | None
    host: str
    port: int
    studio_port: int
    mlflow_port: int


@dataclass(frozen=True)
class ServiceUrls:
    project: str
    status: str
    endpoint: str
    mlflow: str | None
    """None if MLFLOW_TRACKING_URI names the server."""


def run_all_services(
    settings: Settings,
    options: UpOptions,
    read_sources: Callable[[list[str]], list[Document]],
    on_ready: Callable[[ServiceUrls, Login], None],
) -> None:
    """Run until interrupted. `on_ready` is called once annotators can log in.

    Raises:
        ArcloopError: The workspace or a port is in use, the data is invalid, or a service fails.
    """
    workspace, host = settings.workspace, options.host
    _check_preconditions(settings, options)
    store = ProjectStore(workspace)
    name, sources, labels = _choose_project(store, options, settings)
    documents = read_sources(sources)
    # With the alias, a directory of the same name is not mistaken for the model.
    instance = Instance(
        url=get_local_url(host, options.port),
        model=f"{name}@{CHAMPION}",
        mlflow_url=None if settings.tracking_uri else get_local_url(LOOPBACK, options.mlflow_port),
    )

    with stop_on_signal() as stack:
        if not stack.enter_context(register_instance(workspace, instance)):
            raise InputError(f"arcloop already runs in {workspace.root}.")
        login = ensure_login(workspace)
        logger.info("Starting Label Studio. Its first start takes about a minute.")
        studio = stack.enter_context(
            start_label_studio(workspace, login, host, options.studio_port, instance.url)
        )
        update_embedded_urls(store, studio.url, instance.url)
        tracking = Tracking(settings)
        stack.enter_context(run_endpoint(settings, instance.model, host, options.port))
        mlflow = None
        if not settings.tracking_uri:
            logger.info("Starting MLflow.")
            mlflow = stack.enter_context(start_mlflow_ui(tracking, options.mlflow_port))
        logger.info("Waiting for Label Studio.")
        studio.wait_until_ready()
        connect_options = ConnectOptions(
            name=name,
            config=options.config,
            labels=labels,
            least_certain_first=options.least_certain_first,
            is_embedded=True,
        )
        connection = seed_project(
            settings,
            studio.url,
            login.token,
            documents,
            connect_options,
            options.max_passage_length,
        )
        if mlflow:
            mlflow.wait_until_ready()
        urls = ServiceUrls(
            project=f"{studio.url}/projects/{connection.project_id}/data",
            status=instance.url + BACKEND_PATH,
            endpoint=f"{instance.url}/",
            mlflow=mlflow.url if mlflow else None,
        )
        on_ready(urls, login)
        logger.info("Ctrl-C stops everything, and `arcloop up` resumes.")
        run_controller(settings, instance.url, [studio, mlflow] if mlflow else [studio])


def _check_preconditions(settings: Settings, options: UpOptions) -> None:
    if other := find_running_instance(settings.workspace):
        raise InputError(
            f"arcloop already runs in {settings.workspace.root}, at {other.url}. "
            "Stop it, or set ARCLOOP_HOME to another workspace."
        )
    check_bind_address(settings, options.host, options.port)
    if len({options.port, options.studio_port, options.mlflow_port}) < 3:
        raise InputError("--port, --studio-port and --mlflow-port must differ.")
    require_free_port(options.host, options.studio_port, "--studio-port")
    if not settings.tracking_uri:
        require_free_port(LOOPBACK, options.mlflow_port, "--mlflow-port")


def _choose_project(
    store: ProjectStore, options: UpOptions, settings: Settings
) -> tuple[str, list[str], LabelSet | None]:
    """Return the project's name, the sources to import, and the labels to store."""
    labels = read_label_file(options.label_file) if options.label_file else None
    if options.name:
        return validate_model_name(options.name), options.sources, labels
    if options.sources:
        return _derive_name(Path(options.sources[0])), options.sources, labels
    latest_name = find_latest_project_name(store)
    if latest_name and (labels is None or _has_labels_within(store, latest_name, labels)):
        return latest_name, [], labels
    if options.label_file:
        return _derive_name(options.label_file), [], labels
    logger.info("No data was given, so this is the bundled sample of model-labelled news.")
    sample_path = options.sample_directory / "business-news.jsonl"
    fields = dict(read_label_file(options.sample_directory / "labels.yaml"))
    labels = LabelSet.model_validate(fields | {"teacher": settings.teacher})
    return _derive_name(sample_path), [str(sample_path)], labels


def _derive_name(path: Path) -> str:
    return derive_model_name(path.resolve().stem)


def _has_labels_within(store: ProjectStore, name: str, labels: LabelSet) -> bool:
    """Return whether `labels` is the project's label file, perhaps with more labels or details."""
    stored = next((c.labels for c in store.list_connections() if c.name == name), None)
    return (
        stored is not None
        and stored.entities.keys() <= labels.entities.keys()
        and stored.relations.keys() <= labels.relations.keys()
    )
