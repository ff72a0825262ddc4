"""`arcloop convert`."""

from typing import Annotated

import typer

from pa_cli.data_io import (
    EncodingOption,
    FormatOption,
    OutputOption,
    Sources,
    TextFieldOption,
    ToOption,
    check_output,
    read_documents,
    write_documents,
)


def convert(
    sources: Sources,
    to: ToOption = None,
    output: OutputOption = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Keep an export's unannotated tasks, as texts.")
    ] = False,
) -> None:
    """Convert annotations or texts to another format."""
    check_output(sources, output, to)
    documents = read_documents(sources, format, unlabelled, text_field, encoding=encoding)
    write_documents(documents, output, to)
