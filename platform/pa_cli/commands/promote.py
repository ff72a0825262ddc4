"""`arcloop promote`."""

from typing import Annotated

import typer


def promote(
    version: Annotated[str, typer.Argument(metavar="NAME/VERSION", help="As `status` lists it.")],
) -> None:
    """Make a version the champion, and lift a rollback's hold."""
    from pa_platform.registry.promotion import promote_manually
    from pa_platform.settings import load_settings

    typer.echo(f"{promote_manually(load_settings(), version).full_name} is the champion.")
