"""Decides whose predictions annotators see: the model's, or those that the project already has."""

import logging
from typing import NamedTuple

from pa_labelstudio.backend_client import UNTRAINED
from pa_labelstudio.client import ProjectClient
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import ModelReview, SelectionState
from pa_labelstudio.projects.store import Project
from pa_labelstudio.task_queries import UNANNOTATED, TaskFilter

logger = logging.getLogger(__name__)

MIN_COMPARED_TASKS = 10
MODEL_VERSION_SETTING = "Settings > Annotation > Predictions"


class Selection(NamedTuple):
    state: SelectionState
    other_version: str | None = None


def update_selection(
    project: Project, client: ProjectClient, version: str, review: ModelReview
) -> Selection:
    """Select the model's `version` in Label Studio, unless that would override the user.

    The caller holds the project's lock, and has registered the backend with this version.
    """
    connection = project.load_connection()
    info = connection.fetch_project(client)
    selected = info.model_version or ""
    if not info.show_collab_predictions:
        return Selection(SelectionState.HIDDEN)
    is_own = selected == UNTRAINED or connection.is_own_version(selected)
    is_first_selection = connection.original_model_version is None
    if not is_own and not is_first_selection and selected:
        return Selection(SelectionState.USER_CHOICE, selected)
    if not is_own and is_first_selection:
        existing = _find_existing_version(client, connection, selected)
        if existing and not _is_model_better(review, version, existing):
            return Selection(SelectionState.EXISTING, existing)
    if version == UNTRAINED:
        return Selection(SelectionState.NO_MODEL)
    if is_first_selection:
        original = "" if is_own else selected
        project.save_connection(connection.model_copy(update={"original_model_version": original}))
    if selected != version:
        client.update_project(model_version=version)
        if not is_own:
            log_setting_change(project.name, MODEL_VERSION_SETTING, selected, version)
    return Selection(SelectionState.OWN)


def describe_selection(selection: Selection) -> str | None:
    """Return why annotators do not see the model's predictions, if a setting is the cause."""
    match selection.state:
        case SelectionState.HIDDEN:
            return (
                "annotators see no predictions, as the project has them turned off. To show them, "
                "turn on Settings > Annotation > Use predictions to prelabel tasks."
            )
        case SelectionState.EXISTING:
            return (
                f"the existing predictions ({selection.other_version!r}) stay until the model "
                f"needs fewer edits on {MIN_COMPARED_TASKS} or more tasks that it has not seen. "
                f"To switch now, select the model under {MODEL_VERSION_SETTING}."
            )
        case SelectionState.USER_CHOICE:
            return (
                f"annotators see the predictions {selection.other_version!r}, which were selected "
                f"under {MODEL_VERSION_SETTING}."
            )
    return None


def log_setting_change(name: str, setting: str, old_value: str | None, new_value: str) -> None:
    logger.info("%s: changed %s from %r to %r", name, setting, old_value or "", new_value)


def _find_existing_version(
    client: ProjectClient, connection: Connection, selected: str
) -> str | None:
    """Return the version of other predictions that unannotated tasks still have, if any."""
    counts = client.count_predictions_by_version()
    versions = sorted(counts, key=lambda version: (version != selected, -counts[version]))
    for version in versions:
        if version != UNTRAINED and not connection.is_own_version(version):
            has_version = TaskFilter("predictions_model_versions", "contains", [version])
            if client.count_tasks([UNANNOTATED, has_version]):
                return version
    return None


def _is_model_better(review: ModelReview, version: str, existing_version: str) -> bool:
    comparison = review.comparison
    return (
        comparison is not None
        and (review.version, comparison.other_version) == (version, existing_version)
        and comparison.task_count >= MIN_COMPARED_TASKS
        and comparison.edit_count < comparison.other_edit_count
    )
