"""The share of tasks that get two annotators. Label Studio Community has it only in its API."""

from pa_labelstudio.client import ProjectClient, ProjectInfo
from pa_labelstudio.projects.connection import Connection, Overlap
from pa_labelstudio.projects.selection import log_setting_change
from pa_labelstudio.projects.store import Project

_SETTING = "the overlap"


def set_overlap(project: Project, client: ProjectClient, percentage: int) -> None:
    """Have two annotators do `percentage` of the tasks. The caller holds the project's lock."""
    connection = project.load_connection()
    current = _get_overlap(client.get_project())
    overlap = Overlap(2, percentage) if percentage else Overlap(1, 100)
    if overlap != current:
        is_own = current == connection.overlap
        original = connection.original_overlap if is_own else current
        update = {"overlap": overlap, "original_overlap": original}
        project.save_connection(connection.model_copy(update=update))
        _update_overlap(client, connection.name, current, overlap)


def restore_overlap(client: ProjectClient, connection: Connection, info: ProjectInfo) -> None:
    """Restore the original overlap, unless a user has changed arcloop's."""
    current, original = _get_overlap(info), connection.original_overlap
    if original and original != current == connection.overlap:
        _update_overlap(client, connection.name, current, original)


def _get_overlap(info: ProjectInfo) -> Overlap:
    return Overlap(info.maximum_annotations, info.overlap_cohort_percentage)


def _update_overlap(client: ProjectClient, name: str, old: Overlap, new: Overlap) -> None:
    client.update_project(
        maximum_annotations=new.annotator_count, overlap_cohort_percentage=new.task_percentage
    )
    log_setting_change(name, _SETTING, _describe_overlap(old), _describe_overlap(new))


def _describe_overlap(overlap: Overlap) -> str:
    if overlap.annotator_count <= 1:
        return "none"
    return f"{overlap.annotator_count} annotators on {overlap.task_percentage}% of the tasks"
