"""A knowledge graph of annotated or predicted documents, with merged names and evidence."""

from pa_model.graph.building import build_graph
from pa_model.graph.names.aliases import read_aliases
from pa_model.graph.structure import Evidence, Fact, Graph, Node
from pa_model.graph.writing import GRAPH_FORMATS, resolve_graph_format, write_graph

__all__ = [
    "GRAPH_FORMATS",
    "Evidence",
    "Fact",
    "Graph",
    "Node",
    "build_graph",
    "read_aliases",
    "resolve_graph_format",
    "write_graph",
]
