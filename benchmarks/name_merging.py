"""How many variant names `arcloop graph` merges, and how many entities it merges wrongly.

Run as `python -m benchmarks.name_merging CORPUS`. CORPUS is a DocRED or Re-DocRED file, or DWIE's
directory of annotations with `--split`. All documents form one graph, with gold spans and types.
Their relations are not used, and each label is replaced by a number.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from pa_model.document import Document, Entity
from pa_model.graph.mentions import MentionTable
from pa_model.graph.merging import MergedNames

DWIE_TYPES = ("person", "organization", "location", "event", "other")


class GoldDocument(NamedTuple):
    text: str
    entities: list[Entity]
    clusters: list[int]
    """For each entity, an id that its coreferent names in this document share."""
    links: list[str | None]
    """For each entity, its Wikipedia article, if the corpus has one."""


class Mention(NamedTuple):
    document: int
    cluster: int
    link: str | None
    text: str
    node: Hashable


def read_docred(path: Path) -> Iterator[GoldDocument]:
    for record in json.loads(path.read_bytes()):
        text, starts = "", {}
        for sentence_index, sentence in enumerate(record["sents"]):
            for token_index, token in enumerate(sentence):
                starts[sentence_index, token_index] = len(text)
                text += f"{token} "
            starts[sentence_index, len(sentence)] = len(text)
        entities, clusters = [], []
        for cluster, mentions in enumerate(record["vertexSet"]):
            for mention in mentions:
                start, end = (starts[mention["sent_id"], index] for index in mention["pos"])
                entities.append(Entity(start=start, end=end - 1, label=mention["type"]))
                clusters.append(cluster)
        yield GoldDocument(text, entities, clusters, [None] * len(entities))


def read_dwie(directory: Path, split: str) -> Iterator[GoldDocument]:
    """DWIE's repository has the names and not the articles, so each text is a list of names."""
    for path in sorted(directory.glob("*.json")):
        record = json.loads(path.read_bytes())
        if split not in record["tags"]:
            continue
        text, entities, clusters, links = "", [], [], []
        for mention in record["mentions"]:
            concept = record["concepts"][mention["concept"]]
            if labels := [
                name for name in DWIE_TYPES if f"type::{name}" in (concept["tags"] or ())
            ]:
                end = len(text) + len(mention["text"])
                entities.append(Entity(start=len(text), end=end, label=labels[0]))
                text += f"{mention['text']}; "
                clusters.append(mention["concept"])
                links.append(concept.get("link"))
        yield GoldDocument(text, entities, clusters, links)


def merge_mentions(documents: list[GoldDocument], is_typed: bool) -> list[Mention]:
    table = MentionTable()
    label_ids: dict[str, int] = defaultdict(lambda: len(label_ids))
    for gold in documents:
        entities = [
            entity.model_copy(update={"label": str(label_ids[entity.label] if is_typed else 0)})
            for entity in gold.entities
        ]
        table.add_document(Document(text=gold.text, entities=entities))
    nodes = iter(MergedNames(table, {}).by_entity.tolist())
    return [
        Mention(index, cluster, link, gold.text[entity.start : entity.end], next(nodes))
        for index, gold in enumerate(documents)
        for entity, cluster, link in zip(gold.entities, gold.clusters, gold.links, strict=True)
    ]


def count_merged_variants(mentions: list[Mention]) -> tuple[int, int]:
    """An entity with n strings in a document has n - 1 variants. Each extra node is a miss."""
    nodes: dict[Hashable, dict[str, Hashable]] = defaultdict(dict)
    for mention in mentions:
        nodes[mention.document, mention.cluster][mention.text] = mention.node
    merged_count = sum(len(by_text) - len(set(by_text.values())) for by_text in nodes.values())
    return merged_count, sum(len(by_text) - 1 for by_text in nodes.values())


def count_wrong_merges(pairs: set[tuple[Hashable, Hashable]]) -> tuple[int, int]:
    """Count the entities that share a node with another, given each entity and its node."""
    entity_counts = Counter(node for _, node in pairs)
    wrong_entities = {entity for entity, node in pairs if entity_counts[node] > 1}
    return len(wrong_entities), len({entity for entity, _ in pairs})


def format_share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count:,} of {total:,})" if total else "no data"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=("train", "test"), default="test", help="Of DWIE.")
    arguments = parser.parse_args()
    path = arguments.corpus
    documents = list(read_dwie(path, arguments.split) if path.is_dir() else read_docred(path))
    print("| Method | Variants merged | Wrong in a document | Wrong in the corpus |")
    print("|---|--:|--:|--:|")
    typed = merge_mentions(documents, is_typed=True)
    labels = (entity.label for gold in documents for entity in gold.entities)
    rows = {
        "Equal strings only": [m._replace(node=(next(labels), m.text)) for m in typed],
        "arcloop": typed,
        "arcloop, with one label for all": merge_mentions(documents, is_typed=False),
    }
    for title, mentions in rows.items():
        counts = (
            count_merged_variants(mentions),
            count_wrong_merges({((m.document, m.cluster), (m.document, m.node)) for m in mentions}),
            count_wrong_merges({(m.link, m.node) for m in mentions if m.link}),
        )
        print(f"| {title} | {' | '.join(format_share(*pair) for pair in counts)} |")


if __name__ == "__main__":
    main()
