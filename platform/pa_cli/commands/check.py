"""`arcloop check`."""

from typing import Annotated

import typer

from pa_cli.data_io import EncodingOption, FormatOption, Sources, TextFieldOption


def check(
    sources: Sources,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="List every location, not only the first of each kind.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Count what the data holds, and list what was repaired or would hinder training."""
    from pa_cli.check_report import print_check_report

    print_check_report(sources, format, text_field, encoding, show_all=show_all, as_json=as_json)
