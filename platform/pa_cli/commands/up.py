"""`arcloop up`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pa_cli.commands.connect import LeastCertainFirst
from pa_cli.commands.import_documents import PassageLengthOption
from pa_cli.console import print_lines
from pa_cli.data_io import EncodingOption, FormatOption, TextFieldOption, read_documents
from pa_cli.options import ConfigFile, Host, LabelFile, Port, Preset, load_train_config

if TYPE_CHECKING:
    from pa_labelstudio.embedded.server import Login
    from pa_labelstudio.orchestration.up import ServiceUrls

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "sample"


def up(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATA]...",
            help="Texts, annotated or not. With none, it resumes, or starts on the bundled sample.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The project and its model. By default, DATA's file name.")
    ] = None,
    label_file: LabelFile = None,
    preset: Preset = None,
    config_file: ConfigFile = None,
    least_certain_first: LeastCertainFirst = False,
    max_passage_length: PassageLengthOption = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    studio_port: Annotated[int, typer.Option(min=1, max=65535, help="Label Studio's.")] = 8080,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="MLflow's.")] = 5000,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Run the whole loop: Label Studio, Ray, MLflow and the endpoint, connected."""
    from pa_labelstudio.orchestration.up import UpOptions, run_all_services
    from pa_platform.settings import load_settings

    options = UpOptions(
        sources=sources or [],
        sample_directory=SAMPLE_DIRECTORY,
        label_file=label_file,
        name=name,
        config=load_train_config(config_file, preset=preset),
        least_certain_first=least_certain_first,
        max_passage_length=max_passage_length,
        host=host,
        port=port,
        studio_port=studio_port,
        mlflow_port=mlflow_port,
    )
    read_sources = partial(
        read_documents, format=format, unlabelled=True, text_field=text_field, encoding=encoding
    )
    run_all_services(load_settings(), options, read_sources, _print_urls)


def _print_urls(urls: ServiceUrls, login: Login) -> None:
    print_lines(
        [
            "",
            f"Label Studio  {urls.project}",
            f"  login       {login.email}",
            f"  password    {login.password}",
            f"Status        {urls.status}",
            f"Try a text    {urls.endpoint}",
            f"MLflow        {urls.mlflow or 'MLFLOW_TRACKING_URI'}",
            "",
        ]
    )
