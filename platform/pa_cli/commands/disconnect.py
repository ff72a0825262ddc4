"""`arcloop disconnect`."""

from typing import Annotated

import typer

from pa_cli.console import print_lines


def disconnect(
    name: Annotated[str, typer.Argument(help="A connected project, as `status` lists it.")],
    local: Annotated[
        bool,
        typer.Option("--local", help="Do not call Label Studio: its project is gone or has moved."),
    ] = False,
) -> None:
    """Detach a project and restore its settings. Annotations and model versions stay."""
    from pa_labelstudio.projects.disconnect import disconnect_project
    from pa_labelstudio.projects.store import ProjectStore
    from pa_platform.settings import load_settings

    disconnect_project(ProjectStore(load_settings().workspace).get_project(name), is_local=local)
    print_lines([f"{name} is disconnected."])
