"""`arcloop rollback`."""

from typing import Annotated

import typer


def rollback(name: Annotated[str, typer.Argument(help="A registered model.")]) -> None:
    """Go back to the champion before this one, until the next `promote`."""
    from pa_platform.registry.client import open_registry
    from pa_platform.registry.references import validate_model_name
    from pa_platform.settings import load_settings

    version = open_registry(load_settings()).roll_back(validate_model_name(name))
    typer.echo(f"{version.full_name} is the champion, and holds until the next `arcloop promote`.")
