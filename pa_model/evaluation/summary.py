"""The full evaluation: every matching mode, strict scores by slice, and scores by threshold."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, get_args

from pa_model.document import Document
from pa_model.evaluation.bootstrap import Estimate, estimate_columns, stack_column
from pa_model.evaluation.counts import Counts, DocumentCounts, count_result
from pa_model.evaluation.matching import MatchResult, Mode, RelationKey, match_documents
from pa_model.evaluation.overlaps import Overlap, classify_overlaps
from pa_model.evaluation.thresholds import ScoreBin, bin_scores, count_by_threshold
from pa_model.hashing import hash_text
from pa_model.text.words import Words, split_words

NO_LABEL = "(no label)"

# The names of slices are keys of `arcloop evaluate --json`.
_MAX_DISTANCE_BY_SLICE = {"0-1": 1, "2-4": 4, "5-9": 9, "10-19": 19, "20+": float("inf")}
_UNPLACED_SLICE = "not in the text"
_SLICE_BY_OVERLAP = {
    Overlap.NONE: "none",
    Overlap.SHARED_ENTITY: "shared entity",
    Overlap.SHARED_PAIR: "shared pair",
    Overlap.NESTED_ENTITIES: "nested entities",
}
_HEADING_BY_TABLE = {
    "relations_by_label": "Relations by label",
    "entities_by_label": "Entities by label",
    "relations_by_overlap": "Relations by overlap",
    "relations_by_distance": "Relations by words apart",
}

type Tables[Row] = dict[str, dict[str, Row]]


@dataclass(frozen=True)
class Slice:
    """A subset of the items, such as those with one label."""

    counts: dict[int, Counts] = field(default_factory=lambda: defaultdict(Counts))
    """By the index of each document that has such an item."""

    @cached_property
    def total(self) -> Counts:
        return sum(self.counts.values(), Counts())

    @cached_property
    def f1(self) -> Estimate:
        return estimate_columns(stack_column(self.counts.values()))[0]

    def as_dict(self) -> dict[str, float]:
        return {**self.total.as_dict(), "f1_low": self.f1.low, "f1_high": self.f1.high}


@dataclass(frozen=True)
class Evaluation:
    documents: int
    slices: Tables[Slice]
    """By the names of tables and rows in `as_dict`."""
    calibration: list[ScoreBin]
    thresholds: dict[float, DocumentCounts]
    """The strict counts at each minimum score. Empty if the predictions have no scores."""

    @property
    def overall(self) -> dict[Mode, DocumentCounts]:
        return {mode: DocumentCounts(**self._get_totals(mode)) for mode in get_args(Mode)}

    @property
    def entities_by_label(self) -> dict[str, Counts]:
        return self._get_totals("entities_by_label")

    @property
    def relations_by_label(self) -> dict[str, Counts]:
        return self._get_totals("relations_by_label")

    @property
    def relations_by_overlap(self) -> dict[str, Counts]:
        """By the most difficult overlap among the gold relations of their document."""
        return self._get_totals("relations_by_overlap")

    @property
    def relations_by_distance(self) -> dict[str, Counts]:
        """By the number of words between head and tail."""
        return self._get_totals("relations_by_distance")

    @property
    def calibration_error(self) -> float:
        """The expected calibration error of the predicted relations."""
        error = sum(b.count * abs(b.mean_score - b.precision) for b in self.calibration)
        return error / max(1, sum(score_bin.count for score_bin in self.calibration))

    def build_threshold_tables(self) -> dict[str, dict[float, Counts]]:
        """Return a table for each kind, without the minimum scores that remove nothing more."""
        tables = {}
        for kind in ("relations", "entities"):
            scores_by_counts: dict[Counts, float] = {}
            for min_score, counts in self.thresholds.items():
                scores_by_counts.setdefault(getattr(counts, kind), min_score)
            if len(scores_by_counts) > 1:
                rows = {min_score: counts for counts, min_score in scores_by_counts.items()}
                tables[f"{kind.title()} by minimum score"] = rows
        return tables

    def as_dict(self) -> dict[str, Any]:
        """Return everything as JSON values, with scores from 0 to 1."""
        return {
            "documents": self.documents,
            **{
                table: {name: row.as_dict() for name, row in rows.items()}
                for table, rows in self.slices.items()
            },
            "calibration_error": self.calibration_error,
            "calibration": [vars(score_bin) for score_bin in self.calibration],
            "thresholds": [
                {"min_score": min_score, **{k: c.as_dict() for k, c in vars(counts).items()}}
                for min_score, counts in self.thresholds.items()
            ],
        }

    def _get_totals(self, table: str) -> dict[str, Counts]:
        return {name: row.total for name, row in self.slices[table].items()}


def evaluate(
    gold: Sequence[Document], predicted: Sequence[Document], symmetric: Collection[str] = ()
) -> Evaluation:
    """Score `predicted`. Gold that no model could represent counts as a false negative.

    Arguments and errors are those of `match_documents`.
    """
    slices: Tables[Slice] = {}
    for mode in get_args(Mode):
        matches = match_documents(gold, predicted, mode, symmetric)
        slices[mode] = {
            "entities": _build_slice([match.entities for match in matches]),
            "relations": _build_slice([match.relations for match in matches]),
        }
        if mode == "strict":
            strict_matches = matches
    entity_labels: dict[str, Slice] = defaultdict(Slice)
    relation_labels: dict[str, Slice] = defaultdict(Slice)
    overlaps = {name: Slice() for name in _SLICE_BY_OVERLAP.values()}
    distances = {name: Slice() for name in (*_MAX_DISTANCE_BY_SLICE, _UNPLACED_SLICE)}
    for index, (document, match) in enumerate(zip(gold, strict_matches, strict=True)):
        _add_to_slices(entity_labels, index, match.entities, lambda key: key.label)
        if not (counts := count_result(match.relations)).is_empty:
            _add_to_slices(relation_labels, index, match.relations, lambda k: k.label or NO_LABEL)
            overlap = max(classify_overlaps(document), default=Overlap.NONE)
            overlaps[_SLICE_BY_OVERLAP[overlap]].counts[index] = counts
            get_slice = partial(_get_distance_slice, split_words(document.text))
            _add_to_slices(distances, index, match.relations, get_slice)
    slices |= {
        "entities_by_label": dict(sorted(entity_labels.items())),
        "relations_by_label": dict(sorted(relation_labels.items())),
        "relations_by_overlap": {name: row for name, row in overlaps.items() if row.counts},
        "relations_by_distance": {name: row for name, row in distances.items() if row.counts},
    }
    thresholds = count_by_threshold(predicted, strict_matches)
    return Evaluation(
        len(gold), slices, bin_scores(strict_matches) if thresholds else [], thresholds
    )


def describe_training_overlap(
    model_name: str, trained_on: Collection[str], gold: Sequence[Document]
) -> list[str]:
    """Return a warning if the `hash_text` of any gold document is in `trained_on`."""
    if count := sum(hash_text(document.text) in trained_on for document in gold):
        return [
            f"{model_name} was trained or tuned on {count:,} of these {len(gold):,} documents, so "
            "its scores overestimate those on new text."
        ]
    return []


def arrange_tables[Row](tables: Tables[Row]) -> Tables[Row]:
    """Return the tables that are not empty by heading, with the matching modes in the first."""
    overall = {
        f"{kind}, {mode}": tables[mode][kind]
        for kind in ("relations", "entities")
        for mode in get_args(Mode)
    }
    others = {heading: tables[n] for n, heading in _HEADING_BY_TABLE.items() if tables.get(n)}
    return {"Overall": overall, **others}


def _build_slice(results: Sequence[MatchResult[Any, Any]]) -> Slice:
    return Slice({i: c for i, c in enumerate(map(count_result, results)) if not c.is_empty})


def _add_to_slices[Key](
    slices: dict[str, Slice],
    document_index: int,
    result: MatchResult[Key, Any],
    get_slice: Callable[[Key], str],
) -> None:
    for key in result.gold.keys() | result.predicted.keys():
        is_gold, is_predicted = key in result.gold, key in result.predicted
        counts = Counts(is_gold and is_predicted, is_predicted, is_gold)
        slices[get_slice(key)].counts[document_index] += counts


def _get_distance_slice(words: Words, key: RelationKey) -> str:
    if key.head.text or key.tail.text:
        return _UNPLACED_SLICE
    left, right = sorted(words.get_word_range(e.start, e.end) for e in (key.head, key.tail))
    return next(
        name for name, limit in _MAX_DISTANCE_BY_SLICE.items() if right[0] - left[1] <= limit
    )
