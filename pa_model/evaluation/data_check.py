"""Statistics of a dataset, and the problems in it that would hinder training."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median_low

from pa_model.document import Document
from pa_model.evaluation.overlaps import Overlap, classify_overlaps
from pa_model.evaluation.summary import NO_LABEL
from pa_model.hashing import hash_text
from pa_model.text.examples import count_reachable_relations
from pa_model.text.words import split_words

MIN_LABEL_EXAMPLES = 10

_DESCRIPTION_BY_OVERLAP = {
    Overlap.NONE: "relations that share nothing",
    Overlap.SHARED_ENTITY: "relations that share one entity",
    Overlap.SHARED_PAIR: "relations that share both entities",
    Overlap.NESTED_ENTITIES: "relations whose ends overlap",
}


@dataclass(frozen=True)
class DatasetStatistics:
    """The field names, and the keys of `lengths` and `overlaps`, are those of `check --json`."""

    documents: int
    annotated: int
    entity_only: int
    """Annotated documents without relation annotations."""
    entity_labels: dict[str, int]
    relation_labels: dict[str, int]
    lengths: dict[str, tuple[int, int, int]]
    """The minimum, the median and the maximum."""
    overlaps: dict[str, int]
    duplicates: list[list[str]]
    """Groups of documents whose texts differ only in case and whitespace."""
    conflicts: list[list[str]]
    """The groups of `duplicates` whose annotations differ."""
    rare_labels: dict[str, int]
    gold_relations: int
    reachable_relations: int


def check_dataset(documents: Sequence[Document], names: Sequence[str] = ()) -> DatasetStatistics:
    """Return the statistics of `documents`.

    Args:
        documents: The dataset.
        names: How the result refers to each document. By default, its number from 1.
    """
    names = names or [f"document {number}" for number in range(1, len(documents) + 1)]
    entities = Counter(entity.label for document in documents for entity in document.entities)
    relations = Counter(r.label or NO_LABEL for document in documents for r in document.relations)
    relations.update(t.label or NO_LABEL for document in documents for t in document.unplaced)
    overlaps = Counter(name for document in documents for name in _describe_overlaps(document))
    duplicates = _group_duplicates(documents)
    return DatasetStatistics(
        documents=len(documents),
        annotated=sum(document.annotated for document in documents),
        entity_only=sum(d.annotated and not d.has_relation_annotations for d in documents),
        entity_labels=dict(entities.most_common()),
        relation_labels=dict(relations.most_common()),
        lengths=_measure_lengths(documents),
        overlaps=dict(sorted(overlaps.items())),
        duplicates=[[names[index] for index in group] for group in duplicates],
        conflicts=[
            [names[index] for index in group]
            for group in duplicates
            if _has_conflict([documents[index] for index in group])
        ],
        rare_labels={
            f"{kind} {label}": count
            for kind, counts in (("entity", entities), ("relation", relations))
            for label, count in counts.most_common()
            if count < MIN_LABEL_EXAMPLES and label != NO_LABEL
        },
        gold_relations=relations.total(),
        reachable_relations=sum(map(count_reachable_relations, documents)),
    )


def _measure_lengths(documents: Sequence[Document]) -> dict[str, tuple[int, int, int]]:
    lengths: dict[str, list[int]] = defaultdict(list)
    for document in documents:
        words = split_words(document.text)
        lengths["characters in a text"].append(len(document.text))
        lengths["words in a text"].append(len(words.starts))
        ranges = [words.get_word_range(entity.start, entity.end) for entity in document.entities]
        lengths["words in an entity"] += [end - start for start, end in ranges]
        for relation in document.relations:
            left, right = sorted((ranges[relation.head], ranges[relation.tail]))
            lengths["words between head and tail"].append(max(right[0] - left[1], 0))
    return {
        name: (min(values), median_low(values), max(values))
        for name, values in lengths.items()
        if values
    }


def _describe_overlaps(document: Document) -> Iterator[str]:
    """Yield a description for each relation, and for each entity that overlaps an earlier one."""
    yield from (_DESCRIPTION_BY_OVERLAP[overlap] for overlap in classify_overlaps(document))
    max_end = 0
    for entity in sorted(document.entities, key=lambda entity: (entity.start, -entity.end)):
        if entity.start < max_end:
            is_nested = entity.end <= max_end
            yield "entities inside another" if is_nested else "entities that cross another"
        max_end = max(max_end, entity.end)


def _group_duplicates(documents: Sequence[Document]) -> list[list[int]]:
    indices_by_hash = defaultdict(list)
    for index, document in enumerate(documents):
        indices_by_hash[hash_text(document.text)].append(index)
    return [indices for indices in indices_by_hash.values() if len(indices) > 1]


def _has_conflict(duplicates: list[Document]) -> bool:
    """Compare annotations by offsets that skip whitespace, in which duplicates may differ."""
    entity_sets, relation_sets = set(), set()
    for document in duplicates:
        offsets = list(accumulate((not c.isspace() for c in document.text), initial=0))
        spans = [(offsets[e.start], offsets[e.end], e.label) for e in document.entities]
        relations = [(spans[r.head], spans[r.tail], r.label) for r in document.relations]
        if document.annotated:
            entity_sets.add(frozenset(spans))
        if document.annotated and document.has_relation_annotations:
            relation_sets.add(frozenset([*relations, *document.unplaced]))
    return len(entity_sets) > 1 or len(relation_sets) > 1
