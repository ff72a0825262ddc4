"""Disconnects a project, and restores what arcloop changed in it."""

import logging

from pa_labelstudio.backend_client import UNTRAINED
from pa_labelstudio.client import UNCERTAINTY_SAMPLING, ProjectClient
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.overlap import restore_overlap
from pa_labelstudio.projects.registration import unregister_backend
from pa_labelstudio.projects.selection import MODEL_VERSION_SETTING, log_setting_change
from pa_labelstudio.projects.store import Project
from pa_labelstudio.task_queries import UNANNOTATED, TaskFilter
from pa_model.errors import ServiceError

logger = logging.getLogger(__name__)

SAMPLING_SETTING = "Settings > General > Task Sampling"


def disconnect_project(project: Project, is_local: bool = False) -> None:
    """Undo `connect`. Annotations and the model's versions stay. Safe to repeat after a failure.

    Args:
        project: The project to disconnect.
        is_local: Only delete the connection, for a server or project that no longer exists.

    Raises:
        ArcloopError: The project is not connected, or a request failed.
    """
    with project.require_connected().get_lock():
        if not is_local:
            connection = project.load_connection()
            try:
                restore_project(connection.create_client(), connection)
            except ServiceError as error:
                raise ServiceError(
                    f"{error} If the project no longer exists there, add --local."
                ) from None
            logger.info("%s: removed the model and the webhook", project.name)
        project.delete()


def restore_project(client: ProjectClient, connection: Connection) -> None:
    """Remove the backend, and restore each setting that still has the value that arcloop set."""
    info = connection.fetch_project(client)
    if connection.original_sampling and info.sampling == UNCERTAINTY_SAMPLING:
        sampling = connection.original_sampling
        client.update_project(sampling=sampling)
        log_setting_change(connection.name, SAMPLING_SETTING, info.sampling, sampling)
    restore_overlap(client, connection, info)
    versions = client.count_predictions_by_version()
    if info.model_version == UNTRAINED or connection.is_own_version(info.model_version):
        original = connection.original_model_version or ""
        # Label Studio refuses a version that has no predictions left.
        version = original if original in versions else ""
        client.update_project(model_version=version)
        log_setting_change(connection.name, MODEL_VERSION_SETTING, info.model_version, version)
    unregister_backend(client, connection)
    own_versions = {v for v in versions if v == UNTRAINED or connection.is_own_version(v)}
    if own_versions and versions.keys() - own_versions:
        _delete_shadowing_predictions(client, connection, own_versions)


def _delete_shadowing_predictions(
    client: ProjectClient, connection: Connection, own_versions: set[str]
) -> None:
    """The editor opens a task's newest prediction, so arcloop's would hide an older one."""
    deleted_count = 0
    for task in client.iterate_tasks([UNANNOTATED, TaskFilter("total_predictions", "greater", 1)]):
        own = [p for p in task["predictions"] if p["model_version"] in own_versions]
        if len(own) < len(task["predictions"]):
            for prediction in own:
                client.delete_prediction(prediction["id"])
            deleted_count += len(own)
    if deleted_count:
        message = "%s: deleted %d of its predictions, which hid those of other sources"
        logger.info(message, connection.name, deleted_count)
