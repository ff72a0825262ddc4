"""`arcloop export`."""

from pathlib import Path
from typing import Annotated

import typer

from pa_cli.console import print_lines
from pa_cli.options import MODEL_HELP


def export(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="A new or empty directory, or a model to replace."),
    ],
) -> None:
    """Write a model to a directory, with a model card."""
    from pa_platform.export.exporting import export_model

    print_lines([f"Exported {export_model(model, out)} to {out}."])
