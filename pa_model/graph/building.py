"""Groups entity mentions into nodes, and relation mentions into facts."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.filtering import filter_by_score, validate_min_score
from pa_model.graph.mentions import ABSENT, MentionTable
from pa_model.graph.merging import Ids, MergedNames
from pa_model.graph.names.aliases import Aliases
from pa_model.graph.structure import Evidence, Fact, Graph, LazySequence, Node


def build_graph(
    documents: Iterable[Document], *, min_score: float = 0, aliases: Aliases | None = None
) -> Graph:
    """Return the graph of annotated or predicted documents, which are consumed lazily.

    Args:
        documents: Their `meta` or `id` gives the source and page of the evidence.
        min_score: Entity and relation mentions that score below it are ignored.
        aliases: The other names of each name, such as `read_aliases` returns.

    Raises:
        InputError: No document has a `relations` field, `min_score` is not from 0 to 1, or an
            alias belongs to two names.
    """
    validate_min_score(min_score)
    mentions = MentionTable()
    for document in documents:
        mentions.add_document(filter_by_score(document, min_score) if min_score else document)
    if mentions.document_count and not mentions.has_relation_annotations:
        raise InputError(
            "no document of the input has annotated or predicted relations. Run "
            "`arcloop predict MODEL DATA -o predictions.jsonl` first, and give that file."
        )
    if not mentions.relation_heads:
        return Graph([], [])
    nodes, node_by_entity = _build_nodes(mentions, MergedNames(mentions, aliases or {}))
    return Graph(nodes, _FactTable(mentions, nodes, node_by_entity).list_facts())


def _build_nodes(mentions: MentionTable, merged: MergedNames) -> tuple[list[Node], Ids]:
    """Return the nodes, and the node id of each entity mention, or `ABSENT`."""
    names = merged.by_entity
    counts = np.bincount(names)
    related = np.unique(names[np.concatenate([mentions.relation_heads, mentions.relation_tails])])
    node_names = related[np.argsort(-counts[related], kind="stable")]
    node_by_name = np.full(len(counts), ABSENT)
    node_by_name[node_names] = np.arange(len(node_names))
    node_by_entity = node_by_name[names]

    texts, labels = mentions.spelling_texts, mentions.spelling_labels
    keys = node_by_entity * len(texts) + np.asarray(mentions.entity_spellings)
    keys, key_counts = np.unique(keys[node_by_entity != ABSENT], return_counts=True)
    owners, spellings = np.divmod(keys, len(texts))
    ordered_spellings = spellings[np.lexsort((-key_counts, owners))].tolist()
    offsets = np.searchsorted(owners, np.arange(len(node_names) + 1)).tolist()
    nodes: list[Node] = []
    for name, count, (start, end) in zip(
        node_names.tolist(), counts[node_names].tolist(), pairwise(offsets), strict=True
    ):
        members = ordered_spellings[start:end]
        display_name = merged.select_display_name(name, members)
        member_texts = tuple([texts[member] for member in members])
        nodes.append(Node(len(nodes), display_name, labels[members[0]], member_texts, count))
    return nodes, node_by_entity


class _FactTable:
    """Relation mentions sorted by fact and then by descending score."""

    def __init__(self, mentions: MentionTable, nodes: list[Node], node_by_entity: Ids) -> None:
        self._mentions, self._nodes = mentions, nodes
        self._labels = list(mentions.relation_label_ids)
        head_entities = np.asarray(mentions.relation_heads)
        tail_entities = np.asarray(mentions.relation_tails)
        scores = np.asarray(mentions.relation_scores)
        heads, tails = node_by_entity[head_entities], node_by_entity[tail_entities]
        triples = np.stack([heads, np.asarray(mentions.relation_labels), tails], axis=1)
        order = np.lexsort((-scores, *triples.T[::-1]))
        is_first = np.concatenate([[True], np.diff(triples[order], axis=0).any(axis=1)])
        firsts, fact_ids = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        supports = np.bincount(fact_ids)

        source_count = len(mentions.source_names)
        sources = np.asarray(mentions.entity_sources)[head_entities[order]]
        document_counts = np.bincount(np.unique(fact_ids * source_count + sources) // source_count)

        sentences = np.asarray(mentions.entity_sentences)
        head_sentences = sentences[head_entities[order]]
        tail_sentences = sentences[tail_entities[order]]
        # A mention has no evidence without offsets, and two entries if it joins two sentences.
        entry_counts = (head_sentences != ABSENT).astype(int) + (head_sentences != tail_sentences)
        entry_offsets = np.concatenate([[0], np.cumsum(entry_counts)])
        entry_sentences = np.repeat(head_sentences, entry_counts)
        is_pair = entry_counts == 2
        entry_sentences[entry_offsets[:-1][is_pair] + 1] = tail_sentences[is_pair]
        self._entry_mentions = np.repeat(order, entry_counts).data
        self._entry_sentences = entry_sentences.data

        best_mentions = order[firsts]
        entry_ranges = entry_offsets[firsts], entry_offsets[firsts + supports]
        columns = triples[best_mentions], supports, document_counts, best_mentions, *entry_ranges
        self._rows = np.column_stack(columns)[np.lexsort((-scores[best_mentions], -supports))]

    def list_facts(self) -> Sequence[Fact]:
        return LazySequence(range(len(self._rows)), self._build_fact)

    def _build_fact(self, index: int) -> Fact:
        head, label, tail, support, document_count, best, start, end = self._rows[index].tolist()
        return Fact(
            self._nodes[head],
            self._labels[label],
            self._nodes[tail],
            support,
            self._mentions.relation_scores[best],
            document_count,
            LazySequence(range(start, end), self._build_evidence),
        )

    def _build_evidence(self, index: int) -> Evidence:
        table = self._mentions
        mention, sentence = self._entry_mentions[index], self._entry_sentences[index]
        head, tail = table.relation_heads[mention], table.relation_tails[mention]
        has_head = table.entity_sentences[head] == sentence
        has_tail = table.entity_sentences[tail] == sentence
        text, start = table.sentence_texts[sentence], table.sentence_starts[sentence]
        return Evidence(
            text,
            table.source_names[table.entity_sources[head]],
            table.sentence_pages[sentence],
            start,
            start + len(text),
            table.entity_starts[head] if has_head else None,
            table.entity_ends[head] if has_head else None,
            table.entity_starts[tail] if has_tail else None,
            table.entity_ends[tail] if has_tail else None,
            table.relation_scores[mention],
        )
