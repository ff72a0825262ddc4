"""Facts as flat rows, which the CSV, Excel, GraphML and Neo4j writers share."""

import re
from collections.abc import Iterator

from pa_model.formats.relation_table import escape_formula, serialize_row
from pa_model.graph.structure import Evidence, Fact, Graph

FACT_COLUMNS = (
    "head",
    "head_type",
    "relation",
    "tail",
    "tail_type",
    "support",
    "score",
    "documents",
    "evidence",
    "sources",
    "head_id",
    "tail_id",
    "head_names",
    "tail_names",
)
MAX_CELL_SENTENCES = 10
MAX_CELL_LENGTH = 32_767
"""Excel's limit, in UTF-16 code units."""
SCORE_DIGITS = 4

_INVALID_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def serialize_csv(graph: Graph) -> Iterator[str]:
    yield serialize_row(FACT_COLUMNS)
    for fact in graph.facts:
        yield serialize_row(map(escape_formula, build_fact_row(fact)))


def build_fact_row(fact: Fact) -> tuple[str | float, ...]:
    """Return the cells of `FACT_COLUMNS`. A cell with several values has one on each line."""
    sentences, citations = summarize_evidence(fact)
    head, tail = fact.head, fact.tail
    return (
        head.name,
        head.type,
        fact.relation,
        tail.name,
        tail.type,
        fact.support,
        round(fact.score, SCORE_DIGITS),
        fact.documents,
        "\n".join(sentences),
        "\n".join(citations),
        head.id,
        tail.id,
        "\n".join(head.names),
        "\n".join(tail.names),
    )


def summarize_evidence(fact: Fact) -> tuple[list[str], list[str]]:
    """Return the best sentences that fit a cell, each on one line, and a citation for each."""
    sentences: list[str] = []
    citations = []
    length = 0
    for evidence in select_evidence(fact, MAX_CELL_SENTENCES):
        sentence = collapse_whitespace(evidence.text)
        length += count_utf16_units(sentence) + 1
        if sentences and length > MAX_CELL_LENGTH:
            break
        page = "" if evidence.page is None else f", page {evidence.page}"
        source = collapse_whitespace(evidence.source)
        sentences.append(sentence)
        citations.append(f"{source}{page}, characters {evidence.start}-{evidence.end}")
    return sentences, citations


def select_evidence(fact: Fact, max_count: int) -> list[Evidence]:
    """Return the best evidence of `fact`, with each sentence of a source once."""
    selected: dict[tuple[str, int, str], Evidence] = {}
    for evidence in fact.evidence:
        selected.setdefault((evidence.source, evidence.start, evidence.text), evidence)
        if len(selected) == max_count:
            break
    return list(selected.values())


def collapse_whitespace(text: str) -> str:
    """Return `text` on one line."""
    return text if text.isprintable() else " ".join(text.split())


def count_utf16_units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2


def replace_invalid_xml(text: str) -> str:
    """Replace each character that XML 1.0 cannot hold by U+FFFD, so that offsets stay valid."""
    return text if text.isprintable() else _INVALID_XML_CHARACTER.sub("\ufffd", text)
