"""`arcloop relabel`."""

from typing import Annotated

import typer

from pa_cli.console import print_lines
from pa_model.errors import InputError


def relabel(
    name: Annotated[str, typer.Argument(help="A connected project, as `status` lists it.")],
    old: Annotated[str, typer.Argument(help="The entity or relation label to rename.")],
    new: Annotated[str | None, typer.Argument(help="Its new name.")] = None,
    ignore: Annotated[
        bool,
        typer.Option("--ignore", help="OLD was removed on purpose: retrain without it. No NEW."),
    ] = False,
) -> None:
    """Rename a label in a project's annotations, drafts and predictions, after a backup."""
    from pa_labelstudio.client import RecordKind
    from pa_labelstudio.projects.relabel import ignore_label, relabel_project
    from pa_labelstudio.projects.store import ProjectStore
    from pa_platform.registry.client import open_registry
    from pa_platform.settings import load_settings

    if ignore == (new is not None):
        raise InputError("give either the new name after OLD, or --ignore.")
    settings = load_settings()
    project = ProjectStore(settings.workspace).get_project(name)
    if new is None:
        ignore_label(project, old)
        print_lines([f"{name} retrains without {old!r} while its labeling config lacks it."])
    else:
        counts = relabel_project(project, open_registry(settings), old, new).counts
        changes = ", ".join(f"{counts[kind]:,} {kind}" for kind in RecordKind)
        print_lines([f"Renamed {old!r} to {new!r} in {changes}."])
