"""What is usual in a project: the entity types of each relation, and the scores of its items."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from pa_model.document import Document
from pa_model.evaluation.items import ItemKey, get_kind, index_items
from pa_model.evaluation.matching import RelationKey, index_relations
from pa_model.schema import LabelKind

_PRIOR_COUNT = 2
"""Pseudo-counts that keep the evidence weak while a label has few examples."""

type _Label = tuple[LabelKind, str | None]


class AnnotationStatistics:
    """Judges scores by label against the annotations, so that they need not be calibrated.

    Args:
        examples: Annotations, each with its out-of-sample prediction if it has one.
        symmetric: The relation labels that have no direction.
    """

    def __init__(
        self, examples: Iterable[tuple[Document, Document | None]], symmetric: Collection[str] = ()
    ) -> None:
        self.symmetric = symmetric
        self._signature_counts: Counter[tuple[str, str | None, str]] = Counter()
        self._label_counts: Counter[str | None] = Counter()
        self._type_pair_counts: Counter[frozenset[str]] = Counter()
        self._annotated_scores: dict[_Label, list[float]] = defaultdict(list)
        self._unannotated_scores: dict[_Label, list[float]] = defaultdict(list)
        for annotation, prediction in examples:
            for key in index_relations(annotation, "strict", symmetric):
                self._signature_counts[self._get_signature(key)] += 1
                self._label_counts[key.label] += 1
                self._type_pair_counts[frozenset((key.head.label, key.tail.label))] += 1
            if prediction is not None:
                self._add_scores(
                    index_items(annotation, symmetric), index_scores(prediction, symmetric)
                )
        for scores in (*self._annotated_scores.values(), *self._unannotated_scores.values()):
            scores.sort()
        self.has_relation_labels = any(self._label_counts)

    def compute_typicality(self, key: RelationKey) -> float:
        """Return how usual an annotated relation's label is for its entity types, from 0 to 1.

        It is low only if the combination is rare both for the label and for the two types.
        """
        types = frozenset((key.head.label, key.tail.label))
        total = min(self._label_counts[key.label], self._type_pair_counts[types])
        return (self._signature_counts[self._get_signature(key)] + 1) / (total + 1)

    def find_usual_relation(self, key: RelationKey) -> RelationKey | None:
        """Return the reverse of `key`, or else another label, if most relations are like that."""
        reverse = RelationKey(key.tail, key.head, key.label)
        if 2 * self._signature_counts[self._get_signature(reverse)] > self._label_counts[key.label]:
            return reverse
        total = self._type_pair_counts[frozenset((key.head.label, key.tail.label))]
        relabeled = (
            RelationKey(key.head, key.tail, label) for label in self._label_counts if label
        )
        return next(
            (k for k in relabeled if 2 * self._signature_counts[self._get_signature(k)] > total),
            None,
        )

    def compute_score_rank(self, key: ItemKey, score: float) -> float:
        """Return the fraction of the label's annotated items that score at most `score`."""
        scores = self._annotated_scores[get_kind(key), key.label]
        return (bisect_right(scores, score) + _PRIOR_COUNT) / (len(scores) + _PRIOR_COUNT)

    def estimate_precision(self, key: ItemKey, score: float) -> float:
        """Return the fraction of the label's predictions from `score` up that were annotated."""
        label = (get_kind(key), key.label)
        correct, wrong = (
            len(scores) - bisect_left(scores, score)
            for scores in (self._annotated_scores[label], self._unannotated_scores[label])
        )
        return (correct + _PRIOR_COUNT * score) / (correct + wrong + _PRIOR_COUNT)

    def _add_scores(self, annotated: Collection[ItemKey], scores: dict[ItemKey, float]) -> None:
        for key in annotated:
            if has_entities(scores, key):
                self._annotated_scores[get_kind(key), key.label].append(scores.get(key, 0))
        for key, score in scores.items():
            if key not in annotated and has_entities(annotated, key):
                self._unannotated_scores[get_kind(key), key.label].append(score)

    def _get_signature(self, key: RelationKey) -> tuple[str, str | None, str]:
        types = (key.head.label, key.tail.label)
        head, tail = sorted(types) if key.label in self.symmetric else types
        return head, key.label, tail


def index_scores(prediction: Document, symmetric: Collection[str]) -> dict[ItemKey, float]:
    """Return the score of each item. An item without one is certain."""
    items = index_items(prediction, symmetric).items()
    return {key: 1.0 if item.score is None else item.score for key, item in items}


def has_entities(keys: Collection[ItemKey], key: ItemKey) -> bool:
    """Return whether `keys` has the head and the tail of `key`. An entity needs none."""
    return not isinstance(key, RelationKey) or (key.head in keys and key.tail in keys)
