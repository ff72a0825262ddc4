"""`arcloop import`."""

from typing import Annotated

import typer

from pa_cli.console import print_lines
from pa_cli.data_io import EncodingOption, FormatOption, TextFieldOption, read_documents

PassageLengthOption = Annotated[
    int | None,
    typer.Option(
        "--max-passage-length",
        min=0,
        help="Split documents that have more characters: 2,000 by default. 0 splits none.",
    ),
]


def import_documents(
    name: Annotated[str, typer.Argument(help="A connected project, as `status` lists it.")],
    sources: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Files, directories, or - for standard input."),
    ],
    max_passage_length: PassageLengthOption = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Add documents to a project, split into passages. Only what is new is added."""
    from pa_labelstudio.projects import importing
    from pa_labelstudio.projects.store import ProjectStore
    from pa_platform.settings import load_settings

    project = ProjectStore(load_settings().workspace).get_project(name)
    project.require_running_label_studio()
    documents = read_documents(
        sources, format, unlabelled=True, text_field=text_field, encoding=encoding
    )
    summary = importing.import_documents(project, documents, max_passage_length)
    print_lines(importing.describe_import(summary))
