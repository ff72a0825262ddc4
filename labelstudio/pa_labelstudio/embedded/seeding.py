"""Creates or resumes a project of the embedded Label Studio, and imports a user's data."""

import logging

from pa_labelstudio.client import LabelStudioClient, ProjectClient
from pa_labelstudio.labeling_config import (
    PLACEHOLDER_ENTITY_LABELS,
    PLACEHOLDER_RELATION_LABELS,
    build_config,
    build_config_from_label_set,
)
from pa_labelstudio.projects.connect import ConnectOptions, connect_project
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.importing import build_data_config, describe_import, import_documents
from pa_labelstudio.projects.state import ImportHistory
from pa_labelstudio.projects.store import ProjectStore
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.labels import LabelSet
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)


def find_latest_project_name(store: ProjectStore) -> str | None:
    """Return the name of the newest project that `arcloop up` created."""
    connections = store.list_connections()
    if embedded := [connection for connection in connections if connection.is_embedded]:
        return max(embedded, key=lambda connection: connection.project_id).name
    # A damaged connection cannot say that it is embedded, but `up` leaves an import history.
    intact_names = {connection.name for connection in connections}
    projects = [
        project
        for project in store.list_projects()
        if project.name not in intact_names
        and (project.directory / ImportHistory.FILE_NAME).exists()
    ]
    return projects[0].name if projects else None


def update_embedded_urls(store: ProjectStore, url: str, backend_url: str) -> None:
    """Store the URLs of this run, as the ports may differ from those of the last."""
    for connection in store.list_connections():
        if connection.is_embedded:
            project = store.get_project(connection.name)
            with project.get_lock():
                update = {"url": url, "backend_url": backend_url}
                project.save_connection(project.load_connection().model_copy(update=update))


def seed_project(
    settings: Settings,
    url: str,
    token: str,
    documents: list[Document],
    options: ConnectOptions,
    max_passage_length: int | None = None,
) -> Connection:
    """Create or resume the project `options.name`, connect it, and import the new `documents`.

    `max_passage_length` is the `max_length` of `import_documents`.

    Raises:
        ArcloopError: The name belongs to a project of another server, or a request failed.
    """
    assert options.name is not None
    store, client = ProjectStore(settings.workspace), LabelStudioClient(url, token)
    project, existing = store.get_project(options.name), client.list_projects()
    embedded = {c.name: c for c in store.list_connections() if c.is_embedded}
    connection = embedded.get(project.name)
    if connection and connection.uid not in {info.uid for info in existing}:
        logger.info("The project %s was deleted in Label Studio, so it starts again.", project.name)
        project.delete()
        connection = None
    # Label Studio accepts titles of 3 to 50 characters.
    title = (project.name if len(project.name) >= 3 else f"project {project.name}")[:50]
    project_id = connection.project_id if connection else None
    project_id = project_id or next((info.id for info in existing if info.title == title), None)
    project_id = project_id or client.create_project(
        title, _build_initial_config(documents, options.labels)
    )
    if options.labels:
        _add_labels(ProjectClient(url, token, project_id), options.labels)
    try:
        connection = connect_project(settings, url, token, project_id, options)
    except InputError as error:
        if connection is None or documents:
            raise
        # The user can correct the project's settings only while Label Studio is running.
        logger.error("%s: %s", project.name, str(error))
    if documents:
        summary = import_documents(project, documents, max_passage_length)
        # Resuming with the same data is the usual case, and imports nothing.
        if summary.task_count or summary.added_annotation_count or summary.kept_annotation_count:
            for line in describe_import(summary):
                logger.info("%s", line)
    return connection


def _add_labels(client: ProjectClient, labels: LabelSet) -> None:
    xml = client.get_project().label_config
    if (extended_xml := build_config_from_label_set(labels, xml)) != xml:
        client.update_project(label_config=extended_xml)
        logger.info("The labeling config now has the labels and hints of the label file.")


def _build_initial_config(documents: list[Document], labels: LabelSet | None) -> str:
    if labels:
        return build_config_from_label_set(labels)
    if any(document.entities for document in documents):
        return build_data_config(documents)
    logger.info(
        "The data has no labels. Replace the placeholders under Settings > Labeling Interface."
    )
    return build_config(PLACEHOLDER_ENTITY_LABELS, [PLACEHOLDER_RELATION_LABELS])
