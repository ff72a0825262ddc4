"""`arcloop connect`."""

import os
import sys
from typing import Annotated

import typer

from pa_cli.console import print_lines
from pa_cli.options import ConfigFile, LabelFile, Preset, load_train_config
from pa_model.errors import InputError

LeastCertainFirst = Annotated[
    bool,
    typer.Option(
        "--least-certain-first",
        help="Serve the least certain tasks first, instead of in the project's own order.",
    ),
]


def connect(
    url: Annotated[str, typer.Argument(help="Label Studio's URL.")],
    project: Annotated[int, typer.Option(help="The project's id.")],
    backend_url: Annotated[
        str | None,
        typer.Option(help="The URL at which Label Studio reaches arcloop, if not the local one."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Its model's name. By default, its title and id.")
    ] = None,
    starting_model: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="A model that the project starts from."),
    ] = None,
    label_mappings: Annotated[
        list[str] | None,
        typer.Option(
            "--map", metavar="OLD=NEW", help="The project's name for a label of --from. Repeatable."
        ),
    ] = None,
    label_file: LabelFile = None,
    preset: Preset = None,
    config_file: ConfigFile = None,
    least_certain_first: LeastCertainFirst = False,
    overlap_percentage: Annotated[
        int | None,
        typer.Option(
            "--overlap",
            metavar="PERCENT",
            min=0,
            max=100,
            help="Give this share of the tasks to two annotators, to measure their agreement.",
        ),
    ] = None,
) -> None:
    """Attach a Label Studio project to the running arcloop, with LABEL_STUDIO_API_KEY's token."""
    from pa_labelstudio.projects.connect import (
        ConnectOptions,
        connect_project,
        find_stored_token,
        parse_server_url,
        require_running_instance,
    )
    from pa_labelstudio.projects.label_mapping import parse_label_mapping
    from pa_model.labels import read_label_file
    from pa_platform.settings import load_settings

    settings, url = load_settings(), parse_server_url(url)
    options = ConnectOptions(
        name=name,
        backend_url=parse_server_url(backend_url) if backend_url else None,
        config=load_train_config(config_file, preset=preset),
        least_certain_first=least_certain_first,
        overlap_percentage=overlap_percentage,
        labels=read_label_file(label_file) if label_file else None,
        starting_model=starting_model,
        label_mapping=parse_label_mapping(label_mappings or []),
    )
    require_running_instance(settings)
    # Never an argument, which other users of the machine could read.
    token = os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
    token = token or find_stored_token(settings, url) or _prompt_for_token()
    print_lines([connect_project(settings, url, token, project, options).name])


def _prompt_for_token() -> str:
    if not sys.stdin.isatty():
        raise InputError(
            "set LABEL_STUDIO_API_KEY to a token from Label Studio's Account & Settings."
        )
    return str(typer.prompt("Label Studio token", hide_input=True, err=True)).strip()
