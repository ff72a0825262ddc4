"""One self-contained HTML page in which to explore a graph."""

import base64
import hashlib
import json
import logging
from collections.abc import Iterator
from importlib.resources import files
from string import Template

from pa_model.graph.structure import Evidence, Graph, Node
from pa_model.graph.writers.table import SCORE_DIGITS, select_evidence

logger = logging.getLogger(__name__)

MAX_PAGE_FACTS = 50_000
MAX_SENTENCES_PER_FACT = 25
MAX_PAGE_SENTENCES = 250_000
"""With many facts, each gets fewer sentences, so that a browser can load the page."""


def serialize_page(graph: Graph) -> Iterator[str]:
    if len(graph.facts) > MAX_PAGE_FACTS:
        logger.warning(
            "The page has the %s best-supported of %s facts. The other formats hold all of them.",
            f"{MAX_PAGE_FACTS:,}",
            f"{len(graph.facts):,}",
        )
    template, style, script = (
        (files(__package__) / "templates" / name).read_text("utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    data = json.dumps(_build_page_data(graph), ensure_ascii=False, separators=(",", ":"))
    yield Template(template).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<", users' text can neither end the script element nor start a comment in it.
        data=data.replace("<", "\\u003c"),
    )


def _build_page_data(graph: Graph) -> dict[str, object]:
    """Return the compact tables that page.js reads. Nodes and sentences are stored once."""
    nodes: dict[Node, int] = {}
    sentences: dict[tuple[str, str, int | None, int], int] = {}

    def build_entry(evidence: Evidence) -> list[float | None]:
        sentence = evidence.text, evidence.source, evidence.page, evidence.start
        index = sentences.setdefault(sentence, len(sentences))
        offsets = evidence.head_start, evidence.head_end, evidence.tail_start, evidence.tail_end
        return [index, round(evidence.score, SCORE_DIGITS), *offsets]

    page_facts = graph.facts[:MAX_PAGE_FACTS]
    sentence_count = min(MAX_SENTENCES_PER_FACT, MAX_PAGE_SENTENCES // max(len(page_facts), 1))
    facts = [
        (
            nodes.setdefault(fact.head, len(nodes)),
            fact.relation,
            nodes.setdefault(fact.tail, len(nodes)),
            fact.support,
            round(fact.score, SCORE_DIGITS),
            fact.documents,
            list(map(build_entry, select_evidence(fact, sentence_count))),
        )
        for fact in page_facts
    ]
    return {
        "nodes": [(node.name, node.type, node.names, node.mentions) for node in nodes],
        "facts": facts,
        "sentences": list(sentences),
        "totalFactCount": len(graph.facts),
        "maxSentencesPerFact": sentence_count,
    }
