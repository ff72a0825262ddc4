"""Selects a graph writer, and sends its output to a file, a directory or standard output."""

from itertools import chain
from pathlib import Path

from pa_model.atomic import write_atomically
from pa_model.errors import InputError
from pa_model.formats.files import STANDARD_STREAM, write_text
from pa_model.formats.relation_table import BYTE_ORDER_MARK
from pa_model.formats.writing import write_standard_output
from pa_model.graph.structure import Graph
from pa_model.graph.writers import excel, graphml, neo4j, page, parquet, table

_SERIALIZERS = {
    "csv": table.serialize_csv,
    "graphml": graphml.serialize_graphml,
    "html": page.serialize_page,
}
_PATH_WRITERS = {
    "xlsx": excel.write_workbook,
    "parquet": parquet.write_parquet,
    "neo4j": neo4j.write_import_files,
}
GRAPH_FORMATS = (*_SERIALIZERS, *_PATH_WRITERS)
_FORMAT_BY_SUFFIX = {f".{name}": name for name in GRAPH_FORMATS} | {".htm": "html"}


def write_graph(graph: Graph, output: str | Path | None = None, format: str | None = None) -> None:
    """Write `graph` atomically.

    Args:
        graph: What `build_graph` returned.
        output: A file, or a directory for Neo4j. None or "-" is standard output.
        format: One of `GRAPH_FORMATS`. By default the suffix decides, and standard output is CSV.

    Raises:
        InputError: The format is unknown, does not suit `output`, or cannot hold the graph.
        StorageError: `output` cannot be written.
    """
    path = STANDARD_STREAM if output is None else Path(output)
    format = resolve_graph_format(path, format)
    if path == STANDARD_STREAM:
        write_standard_output(_SERIALIZERS[format](graph))
        return
    with write_atomically(path) as temporary_path:
        if format in _PATH_WRITERS:
            _PATH_WRITERS[format](graph, temporary_path)
        else:
            prefix = [BYTE_ORDER_MARK] if format == "csv" else []
            write_text(temporary_path, chain(prefix, _SERIALIZERS[format](graph)))


def resolve_graph_format(path: Path | None, format: str | None) -> str:
    """Return the format that `write_graph` would use for `path`.

    Raises:
        InputError: The format is unknown or does not suit `path`.
    """
    path = path or STANDARD_STREAM
    if format is None:
        format = "csv" if path == STANDARD_STREAM else _FORMAT_BY_SUFFIX.get(path.suffix.lower())
    if format is None:
        cause = f"a graph cannot be written as {path.suffix}" if path.suffix else "it has no suffix"
        raise InputError(
            f"{path}: {cause}. Use .csv, .xlsx, .parquet, .graphml or .html, or give a directory "
            "and --to neo4j."
        )
    if format not in GRAPH_FORMATS:
        raise InputError(f"{format!r} is no graph format. Use one of: {', '.join(GRAPH_FORMATS)}.")
    if path == STANDARD_STREAM:
        if format not in _SERIALIZERS:
            raise InputError(f"{format} cannot be written to standard output. Give a path with -o.")
    elif format != "neo4j":
        if path.is_dir():
            raise InputError(f"{path} is a directory. Give -o the name of a file.")
    elif path.exists() and not neo4j.is_replaceable(path):
        raise InputError(f"{path} is not empty. Give -o a new directory, so that nothing is lost.")
    return format
