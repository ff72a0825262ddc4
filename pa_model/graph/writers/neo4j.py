"""The CSV files that `neo4j-admin database import` reads.

They are input to a database, so no cell gets the apostrophe that protects spreadsheets.
"""

from collections.abc import Iterator
from pathlib import Path

from pa_model.formats.files import write_text
from pa_model.formats.relation_table import serialize_row
from pa_model.graph.structure import Graph
from pa_model.graph.writers.table import SCORE_DIGITS, collapse_whitespace, summarize_evidence

ARRAY_DELIMITER = "\x1f"
"""Text has the default, a semicolon. This is whitespace to Python, so no collapsed text has it."""

_NODES_FILE, _RELATIONSHIPS_FILE = "nodes.csv", "relationships.csv"
_HEADERS = {
    _NODES_FILE: serialize_row(("id:ID", "name", "names:string[]", "mentions:int", ":LABEL")),
    _RELATIONSHIPS_FILE: serialize_row(
        (
            *(":START_ID", ":END_ID", ":TYPE", "support:int", "score:double", "documents:int"),
            *("evidence:string[]", "sources:string[]"),
        )
    ),
}


def write_import_files(graph: Graph, directory: Path) -> None:
    directory.mkdir()
    write_text(directory / _NODES_FILE, _serialize_nodes(graph))
    write_text(directory / _RELATIONSHIPS_FILE, _serialize_relationships(graph))


def is_replaceable(directory: Path) -> bool:
    """Return whether `directory` holds nothing but files that `write_import_files` wrote."""
    return directory.is_dir() and all(map(_is_import_file, directory.iterdir()))


def _is_import_file(path: Path) -> bool:
    if path.name not in _HEADERS or not path.is_file():
        return False
    header = _HEADERS[path.name].encode()
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _serialize_nodes(graph: Graph) -> Iterator[str]:
    yield _HEADERS[_NODES_FILE]
    for node in graph.nodes:
        name, label = collapse_whitespace(node.name), collapse_whitespace(node.type)
        yield serialize_row((node.id, name, ARRAY_DELIMITER.join(node.names), node.mentions, label))


def _serialize_relationships(graph: Graph) -> Iterator[str]:
    yield _HEADERS[_RELATIONSHIPS_FILE]
    for fact in graph.facts:
        triple = fact.head.id, fact.tail.id, collapse_whitespace(fact.relation)
        counts = fact.support, round(fact.score, SCORE_DIGITS), fact.documents
        evidence = map(ARRAY_DELIMITER.join, summarize_evidence(fact))
        yield serialize_row((*triple, *counts, *evidence))
