"""`arcloop evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from pa_cli.data_io import EncodingOption, FormatOption, TextFieldOption
from pa_cli.options import MODEL_HELP


def evaluate(
    model: Annotated[
        str, typer.Argument(help=f"{MODEL_HELP} Or a file of predictions from any tool.")
    ],
    gold: Annotated[str, typer.Argument(help="Annotated documents: a file or a directory.")],
    compare: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A second model or predictions file to compare with."),
    ] = None,
    symmetric: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A relation label that has no direction. Repeatable."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the scores as JSON, from 0 to 1.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", help="Also write a page of scores, errors and attention."
        ),
    ] = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Score a model, or a file of predictions, against annotated documents."""
    from pa_cli.evaluation_inputs import GoldSource
    from pa_cli.evaluation_report import print_evaluation

    source = GoldSource(gold, format, text_field, encoding)
    print_evaluation(model, source, compare, symmetric or [], as_json=as_json, report_path=report)
