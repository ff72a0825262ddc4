"""`arcloop status`."""

from typing import Annotated

import typer

from pa_cli.console import print_lines


def status(
    name: Annotated[str | None, typer.Argument(help="A model. By default, all.")] = None,
) -> None:
    """Show what is serving and why, what the loop is doing, and the versions."""
    from pa_labelstudio.status.text import render_status_lines
    from pa_platform.settings import load_settings

    print_lines(render_status_lines(load_settings(), name))
