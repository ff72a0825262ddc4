"""The entry point, which lists the commands and turns users' errors into messages."""

import sys
from typing import Annotated

import typer

from pa_cli.commands import (
    agreement,
    check,
    connect,
    convert,
    disconnect,
    evaluate,
    export,
    graph,
    import_documents,
    predict,
    promote,
    relabel,
    rollback,
    serve,
    status,
    train,
    up,
)
from pa_cli.console import configure_logging, print_error
from pa_model import __version__
from pa_model.errors import ArcloopError

app = typer.Typer(
    help="Extract entities and relations, and learn from corrections made in Label Studio.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(up.up)
app.command()(connect.connect)
app.command("import")(import_documents.import_documents)
app.command()(disconnect.disconnect)
app.command()(relabel.relabel)
app.command()(train.train)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(agreement.agreement)
app.command()(graph.graph)
app.command()(serve.serve)
app.command()(convert.convert)
app.command()(check.check)
app.command()(status.status)
app.command()(promote.promote)
app.command()(rollback.rollback)
app.command()(export.export)


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"arcloop {__version__}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    configure_logging()


def main() -> None:
    try:
        app(prog_name="arcloop")
    except ArcloopError as error:
        print_error(error)
        sys.exit(1)
