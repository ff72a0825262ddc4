"""A Parquet file with one row for each fact, and all of its evidence as a list."""

from collections.abc import Iterator
from pathlib import Path

from pa_model.graph.structure import Evidence, Graph

_ROW_GROUP_MENTIONS = 20_000


def write_parquet(graph: Graph, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    string, integer, number = pa.string(), pa.int64(), pa.float64()
    evidence_types = {"text": string, "source": string, "score": number}
    evidence = pa.struct({name: evidence_types.get(name, integer) for name in Evidence._fields})
    schema = pa.schema(
        {
            **dict.fromkeys(("head", "head_type", "relation", "tail", "tail_type"), string),
            "support": integer,
            "score": number,
            "documents": integer,
            "evidence": pa.list_(evidence),
            **dict.fromkeys(("head_id", "tail_id"), integer),
            **dict.fromkeys(("head_names", "tail_names"), pa.list_(string)),
        }
    )
    with pq.ParquetWriter(path, schema) as writer:
        for rows in _build_row_groups(graph):
            writer.write_table(pa.Table.from_struct_array(pa.array(rows, pa.struct(schema))))


def _build_row_groups(graph: Graph) -> Iterator[list[tuple[object, ...]]]:
    rows: list[tuple[object, ...]] = []
    mention_count = 0
    for head, relation, tail, support, score, documents, evidence in graph.facts:
        triple = head.name, head.type, relation, tail.name, tail.type
        names = head.id, tail.id, head.names, tail.names
        rows.append((*triple, support, score, documents, list(evidence), *names))
        mention_count += support
        if mention_count >= _ROW_GROUP_MENTIONS:
            yield rows
            rows, mention_count = [], 0
    if rows:
        yield rows
