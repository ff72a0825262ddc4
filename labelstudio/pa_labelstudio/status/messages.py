"""Renders the controller's states as text, for the page, `arcloop status` and the log."""

import shlex

from pa_labelstudio.projects.state import LoopState, LoopStatus, UnknownLabel


def describe_loop_status(status: LoopStatus) -> str:
    counts = f"{status.change_count:,} of the {status.required_change_count:,}"
    pause = f"a pause of {status.idle_seconds:g} s"
    match status.state:
        case LoopState.STARTING:
            return "starting"
        case LoopState.WAITING_FOR_LABEL_STUDIO:
            return "waiting for Label Studio"
        case LoopState.WAITING_FOR_ANNOTATIONS:
            return f"waiting for annotations: {counts} that start the first training"
        case LoopState.WAITING_FOR_CHANGES:
            return f"{counts} changes that start the next training; {pause} starts it too"
        case LoopState.WAITING_TO_RETRY:
            return "waiting to retry, which Start Training does at once"
        case LoopState.HELD_BY_UNKNOWN_LABELS:
            return "held, as annotations use a label that the labeling config lacks"
        case LoopState.QUEUED:
            return f"queued behind another job, with {status.change_count:,} changes"
        case LoopState.TRAINING:
            count, percent = status.training_document_count, status.training_percent
            return f"training on {count:,} annotations: {f'{percent}%' if percent else 'starting'}"
        case LoopState.UP_TO_DATE:
            required_count = status.required_change_count
            return f"up to date; the next starts at {required_count:,} changes, or one and {pause}"


def describe_unknown_label(project_name: str, unknown: UnknownLabel) -> str:
    kind, name = unknown.label
    separator = "-- " if name.startswith("-") else ""
    arguments = f"{separator}{shlex.join([project_name, name])}"
    return (
        f"retraining is held: {unknown.task_count:,} annotated tasks use the {kind} label "
        f"{name!r}, which the labeling config lacks. Until that is resolved, pressing Update on "
        f"one of them can erase the label. If it was renamed, run `arcloop relabel {arguments} "
        f"NEW`. If it was removed on purpose, run `arcloop relabel --ignore {arguments}`."
    )
