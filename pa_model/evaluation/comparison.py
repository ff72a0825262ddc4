"""The paired comparison of two systems that were evaluated on the same gold documents."""

from dataclasses import dataclass
from typing import Any, get_args

from pa_model.evaluation.bootstrap import Difference, compare_columns, stack_column
from pa_model.evaluation.counts import Counts
from pa_model.evaluation.matching import Mode
from pa_model.evaluation.summary import Evaluation, Slice, Tables

_COMPARED_TABLES = (*get_args(Mode), "entities_by_label", "relations_by_label")


@dataclass(frozen=True)
class SliceComparison:
    f1: float
    other_f1: float
    difference: Difference

    def as_dict(self) -> dict[str, float | bool]:
        return {
            "f1": self.f1,
            "other_f1": self.other_f1,
            "difference": self.difference.value,
            "difference_low": self.difference.low,
            "difference_high": self.difference.high,
            "is_significant": self.difference.is_significant,
        }


@dataclass(frozen=True)
class Comparison:
    name: str
    other_name: str
    tables: Tables[SliceComparison]

    def describe_outcomes(self) -> list[str]:
        """Return a sentence on strict relation F1, and one on strict entity F1."""
        sentences = []
        for kind, noun in (("relations", "Relation"), ("entities", "Entity")):
            difference = self.tables["strict"][kind].difference
            winner = self.name if difference.value > 0 else self.other_name
            outcome = f"{winner} is better" if difference.is_significant else "not significant"
            sentences.append(
                f"{noun} F1 differs by {100 * difference.value:+.1f} (95% confidence interval "
                f"{100 * difference.low:+.1f} to {100 * difference.high:+.1f}): {outcome}."
            )
        return sentences

    def as_dict(self) -> dict[str, Any]:
        tables = {
            table: {name: row.as_dict() for name, row in rows.items()}
            for table, rows in self.tables.items()
        }
        return {"other": self.other_name, **tables}


def compare_evaluations(
    name: str, evaluation: Evaluation, other_name: str, other: Evaluation
) -> Comparison:
    """Subtract the F1 of `other` from that of `evaluation`, overall and for each label."""
    tables = {}
    for table in _COMPARED_TABLES:
        rows, other_rows = evaluation.slices[table], other.slices[table]
        tables[table] = {
            row: _compare_slices(rows.get(row, Slice()), other_rows.get(row, Slice()))
            for row in sorted(rows.keys() | other_rows.keys())
        }
    return Comparison(name, other_name, tables)


def _compare_slices(first: Slice, second: Slice) -> SliceComparison:
    indices = first.counts.keys() | second.counts.keys()
    columns = (stack_column(s.counts.get(i, Counts()) for i in indices) for s in (first, second))
    return SliceComparison(first.total.f1, second.total.f1, compare_columns(*columns)[0])
