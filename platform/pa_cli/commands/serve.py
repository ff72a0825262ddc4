"""`arcloop serve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pa_cli.console import print_lines
from pa_cli.options import MODEL_HELP, Host, Port

if TYPE_CHECKING:
    from pa_labelstudio.instance import Instance


def serve(
    model: Annotated[
        str | None, typer.Argument(help=f"{MODEL_HELP} Connected projects need none.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    replicas: Annotated[int, typer.Option(min=1, help="Processes that answer requests.")] = 1,
) -> None:
    """Host a model on Ray Serve, with the Label Studio backend, and run the loop."""
    from pa_labelstudio.orchestration.serve import run_server
    from pa_platform.settings import load_settings

    run_server(load_settings(), model, host, port, replicas, _print_url)


def _print_url(instance: Instance) -> None:
    print_lines([f"Serving {instance.model or 'the connected projects'} at {instance.url}"])
