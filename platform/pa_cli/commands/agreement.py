"""`arcloop agreement`."""

from typing import Annotated

import typer

from pa_cli.data_io import EncodingOption, TextFieldOption


def agreement(
    data: Annotated[
        str, typer.Argument(help="A Label Studio JSON export, or the name of a connected project.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print everything as JSON, with scores from 0 to 1.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=0, help="The most disagreements to list. By default 20; all with --json."),
    ] = None,
    url: Annotated[
        str, typer.Option(help="The address of an export's Label Studio, for links to its tasks.")
    ] = "",
    symmetric: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A relation label that has no direction. Repeatable."),
    ] = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Compare the annotators of the same tasks, and list where they disagree."""
    from pa_cli.agreement_report import print_agreement, read_annotation_source

    source = read_annotation_source(data, url, text_field, encoding)
    print_agreement(source, symmetric or [], limit, as_json=as_json)
