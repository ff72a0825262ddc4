"""`arcloop graph`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pa_cli.data_io import (
    EncodingOption,
    FormatOption,
    OutputOption,
    Sources,
    TextFieldOption,
    check_output_path,
    stream_sources,
)

logger = logging.getLogger(__name__)


def graph(
    sources: Sources,
    output: OutputOption = None,
    to: Annotated[
        str | None,
        typer.Option(
            help="The output's format: csv, xlsx, parquet, graphml, html or neo4j. "
            "By default the suffix selects it."
        ),
    ] = None,
    min_score: Annotated[
        float, typer.Option(help="Ignore the entities and relations that score below this, 0 to 1.")
    ] = 0,
    aliases: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The other names of each entity, in YAML, JSON or CSV."),
    ] = None,
    format: FormatOption = None,
    text_field: TextFieldOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Merge annotated or predicted relations into facts, with their evidence."""
    from pa_model.graph import build_graph, read_aliases, resolve_graph_format, write_graph

    resolve_graph_format(output, to)
    check_output_path([*sources, str(aliases)] if aliases else sources, output)
    result = build_graph(
        stream_sources(sources, format, text_field=text_field, encoding=encoding),
        min_score=min_score,
        aliases=read_aliases(aliases) if aliases else None,
    )
    write_graph(result, output, to)
    logger.info("Facts: %s. Entities: %s.", f"{len(result.facts):,}", f"{len(result.nodes):,}")
