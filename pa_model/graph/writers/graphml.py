"""GraphML, for networkx, Gephi, Cytoscape and yEd. It is streamed, as a tree would be large."""

from collections.abc import Iterator
from xml.sax.saxutils import escape

from pa_model.graph.structure import Graph
from pa_model.graph.writers.table import SCORE_DIGITS, replace_invalid_xml, summarize_evidence

_NODE_ATTRIBUTES = {"name": "string", "type": "string", "names": "string", "mentions": "int"}
_EDGE_ATTRIBUTES = {
    "relation": "string",
    "support": "int",
    "score": "double",
    "documents": "int",
    "evidence": "string",
    "sources": "string",
}


def serialize_graphml(graph: Graph) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for domain, attributes in (("node", _NODE_ATTRIBUTES), ("edge", _EDGE_ATTRIBUTES)):
        for name, type_name in attributes.items():
            yield f'<key id="{name}" for="{domain}" attr.name="{name}" attr.type="{type_name}"/>\n'
        # Viewers display the attribute `label`.
        yield f'<key id="{domain}_label" for="{domain}" attr.name="label" attr.type="string"/>\n'
    yield '<graph edgedefault="directed">\n'
    node_template = f'<node id="n{{}}">{_build_template(*_NODE_ATTRIBUTES, "node_label")}</node>\n'
    for node in graph.nodes:
        name, names = _escape_text(node.name), _escape_text("\n".join(node.names))
        values = name, _escape_text(node.type), names, node.mentions, name
        yield node_template.format(node.id, *values)
    edge_template = (
        '<edge id="e{}" source="n{}" target="n{}">'
        f"{_build_template(*_EDGE_ATTRIBUTES, 'edge_label')}</edge>\n"
    )
    for index, fact in enumerate(graph.facts):
        relation = _escape_text(fact.relation)
        counts = fact.support, round(fact.score, SCORE_DIGITS), fact.documents
        evidence = (_escape_text("\n".join(lines)) for lines in summarize_evidence(fact))
        ids = index, fact.head.id, fact.tail.id
        yield edge_template.format(*ids, relation, *counts, *evidence, relation)
    yield "</graph>\n</graphml>\n"


def _build_template(*keys: str) -> str:
    return "".join(f'<data key="{key}">{{}}</data>' for key in keys)


def _escape_text(text: str) -> str:
    # A parser turns a literal carriage return into a line feed.
    return escape(replace_invalid_xml(text)).replace("\r", "&#13;")
