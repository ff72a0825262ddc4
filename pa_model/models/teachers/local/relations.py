"""Scores pairs of entities by the entailment of each relation's template, and by their context."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import log1p

from pa_model.document import Document, Relation
from pa_model.labels import LabelSet
from pa_model.models.teachers.local.checkpoints import EntailmentScorer
from pa_model.models.teachers.local.classifier import Classifier, Features
from pa_model.models.teachers.local.label_matching import get_template
from pa_model.models.teachers.local.sentences import Sentence

MAX_GAP_WORDS = 25
CONTEXT_WORDS = 8
"""The premise is the pair with this many words on each side."""
MAX_HYPOTHESES_PER_WORD = 1.0
"""Bounds the cost of a sentence. The closest pairs come first."""
MIN_SIGNATURE_EXAMPLES = 8
"""After this many annotated relations of a label, only their entity labels are paired."""
_MAX_LOG_ODDS = 8.0
_PRIOR_WEIGHTS = {
    "unscored": -3.0,
    "scored": 0.0,
    "entailment": 1.2,
    "reversed": -4.0,
    "other_tail": -1.0,
    "other_head": -2.0,
    "other_label": -2.0,
    "gap": -0.6,
    "between": -0.1,
}
# By whether another candidate has the same head, tail and label.
_RIVAL_KINDS = {
    (True, False, True): "other_tail",
    (False, True, True): "other_head",
    (True, True, False): "other_label",
}


@dataclass
class Pair:
    sentence: Sentence
    relation: Relation
    head_range: tuple[int, int]
    tail_range: tuple[int, int]
    entity_labels: tuple[str, str]
    between_labels: list[str]
    log_odds: float | None = None

    @property
    def gap(self) -> tuple[int, int]:
        first, second = sorted((self.head_range, self.tail_range))
        return first[1], second[0]


class RelationFinder:
    """Lists the candidate relations of sentences, with their features.

    Args:
        labels: The relations, with their templates and entity labels.
        entailment: Scores the templates.
        named_labels: The entity labels that denote names. Between others, a template that is
            made of a relation's name is not worth its cost.
        annotations: They narrow the entity labels of relations for which `labels` gives none.
    """

    def __init__(
        self,
        labels: LabelSet,
        entailment: EntailmentScorer,
        named_labels: Collection[str],
        annotations: Sequence[Document],
    ) -> None:
        self._labels, self._entailment, self._named_labels = labels, entailment, named_labels
        observed = defaultdict(list)
        for document in annotations:
            for r in document.relations:
                head, tail = document.entities[r.head], document.entities[r.tail]
                observed[r.label].append((head.label, tail.label))
        self._relations_by_types: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, label in labels.relations.items():
            signatures = set(observed[name])
            if (label.head and label.tail) or len(observed[name]) < MIN_SIGNATURE_EXAMPLES:
                signatures |= {
                    (head_label, tail_label)
                    for head_label in label.head or labels.entities
                    for tail_label in label.tail or labels.entities
                    if self._uses_entailment(name, head_label, tail_label)
                }
            for types in signatures:
                self._relations_by_types[types].append(name)

    def list_supported_labels(self, entity_labels: Collection[str]) -> set[str]:
        """Return the relation labels that can be predicted between `entity_labels`."""
        groups = self._relations_by_types.items()
        return {name for types, names in groups for name in names if {*types} <= {*entity_labels}}

    def fit_classifier(
        self, documents: Sequence[Document], sentences: Sequence[Sentence]
    ) -> Classifier:
        outcomes = [self._index_outcomes(document) for document in documents]
        sentences = [s for s in sentences if documents[s.document_index].has_relation_annotations]
        examples = []
        for pair, features in self.list_candidates(documents, sentences):
            r, known = pair.relation, outcomes[pair.sentence.document_index]
            if (r.head, r.tail, None) not in known:
                examples.append((features, (r.head, r.tail, r.label) in known))
        return Classifier(_get_prior, examples)

    def list_candidates(
        self, documents: Sequence[Document], sentences: Sequence[Sentence]
    ) -> Iterator[tuple[Pair, Features]]:
        """Yield the candidate relations between the entities of `documents`."""
        groups = [self._list_pairs(s, documents[s.document_index]) for s in sentences]
        scored = [pair for pairs in groups for pair in self._select_for_entailment(pairs)]
        log_odds = self._entailment.score_hypotheses(list(map(self._make_query, scored)))
        for pair, value in zip(scored, log_odds, strict=True):
            pair.log_odds = max(-_MAX_LOG_ODDS, min(value, _MAX_LOG_ODDS))
        for pairs in groups:
            rivals = [pair for pair in pairs if pair.log_odds is not None]
            for pair in pairs:
                yield pair, _describe_entailment(pair, rivals) | _describe_context(pair)

    def _index_outcomes(self, document: Document) -> set[tuple[int, int, str | None]]:
        """A pair whose relation is disputed or has no label gets the label None."""
        known = {(r.head, r.tail, r.label) for r in document.relations}
        symmetric = {name for name, label in self._labels.relations.items() if label.symmetric}
        known |= {(tail, head, label) for head, tail, label in known if label in symmetric}
        return known | {(r.head, r.tail, None) for r in document.disputed_relations}

    def _uses_entailment(self, name: str, *entity_labels: str) -> bool:
        label = self._labels.relations[name]
        return bool(label.template) or (
            entity_labels[0] in self._named_labels
            and (entity_labels[1] in self._named_labels or bool(label.tail))
        )

    def _list_pairs(self, sentence: Sentence, document: Document) -> list[Pair]:
        ranges = {
            index: sentence.words.get_word_range(entity.start, entity.end)
            for index, entity in enumerate(document.entities)
            if sentence.contains_entity(entity)
        }
        pairs = []
        for head, tail in permutations(ranges, 2):
            types = (document.entities[head].label, document.entities[tail].label)
            first, second = sorted((ranges[head], ranges[tail]))
            if types in self._relations_by_types and 0 <= second[0] - first[1] <= MAX_GAP_WORDS:
                between = [
                    document.entities[index].label
                    for index, (start, end) in ranges.items()
                    if first[1] <= start and end <= second[0]
                ]
                for name in self._relations_by_types[types]:
                    relation = Relation(head=head, tail=tail, label=name)
                    pairs.append(
                        Pair(sentence, relation, ranges[head], ranges[tail], types, between)
                    )
        return pairs

    def _select_for_entailment(self, pairs: Sequence[Pair]) -> list[Pair]:
        pairs = [p for p in pairs if self._uses_entailment(str(p.relation.label), *p.entity_labels)]
        pairs.sort(key=lambda pair: pair.gap[1] - pair.gap[0])
        word_count = len(pairs[0].sentence.words.tokens) if pairs else 0
        return pairs[: round(MAX_HYPOTHESES_PER_WORD * word_count) + 10]

    def _make_query(self, pair: Pair) -> tuple[str, str]:
        join_tokens, name = pair.sentence.join_tokens, str(pair.relation.label)
        first, second = sorted((pair.head_range, pair.tail_range))
        hypothesis = get_template(name, self._labels.relations[name]).format(
            head=join_tokens(*pair.head_range), tail=join_tokens(*pair.tail_range)
        )
        return join_tokens(first[0] - CONTEXT_WORDS, second[1] + CONTEXT_WORDS), hypothesis


def _get_prior(feature: Hashable) -> float:
    return _PRIOR_WEIGHTS[feature] if isinstance(feature, str) else 0.0


def _describe_entailment(pair: Pair, rivals: Sequence[Pair]) -> dict[Hashable, float]:
    """Entailment models accept too much, so a pair is compared with its alternatives."""
    if pair.log_odds is None:
        return {"unscored": 1}
    head, tail, label = pair.relation.head, pair.relation.tail, pair.relation.label
    deficits: dict[Hashable, float] = {}
    for rival in rivals:
        other = rival.relation
        same = (other.head == head, other.tail == tail, other.label == label)
        kind = _RIVAL_KINDS.get(same)
        if (other.tail, other.head, other.label) == (head, tail, label):
            kind = "reversed"
        if kind:
            deficit = ((rival.log_odds or 0) - pair.log_odds) / 4
            deficits[kind] = max(deficits.get(kind, 0), deficit)
    entailment = pair.log_odds / 4
    return {"scored": 1, "entailment": entailment, ("entailment", label): entailment / 2} | deficits


def _describe_context(pair: Pair) -> dict[Hashable, float]:
    start, end = pair.gap
    tokens = pair.sentence.words.tokens
    words = [token.strip().lower() for token in tokens[start:end]]
    first, second = sorted((pair.head_range, pair.tail_range))
    key = (pair.relation.label, pair.head_range < pair.tail_range)
    features: dict[Hashable, float] = {
        "gap": log1p(len(words)) - 1.5,
        "between": log1p(len(pair.between_labels)),
        ("label", pair.relation.label): 1,
        ("order", *key): 1,
        ("types", *key, *pair.entity_labels): 1,
        ("gap", *key): (log1p(len(words)) - 1.5) / 2,
        ("adjacent", *key, *pair.entity_labels, not pair.between_labels, len(words) < 2): 1,
        ("phrase", *key, *words[:4], len(words) > 4): 1,
        ("last", *key, *words[-1:]): 0.7,
        ("first", *key, *words[:1]): 0.7,
        ("before", *key, pair.sentence.join_tokens(first[0] - 1, first[0]).lower()): 0.5,
        ("after", *key, pair.sentence.join_tokens(second[1], second[1] + 1).lower()): 0.5,
    }
    features |= {("word", *key, word): 0.5 for word in words}
    return features | {("skips", *key, label): 0.7 for label in pair.between_labels}
