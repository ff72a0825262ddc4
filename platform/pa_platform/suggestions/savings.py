"""The edits that suggestions have saved. An edit adds or deletes one entity or relation."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from pydantic import BaseModel

from pa_model.document import Document
from pa_model.evaluation.counts import Counts
from pa_model.schema import LabelKind
from pa_platform.suggestions.record import match_by_kind

RECENT_SUBMISSIONS = 50

type LabelCounts = dict[tuple[LabelKind, str | None], Counts]
"""One submission's kept (`correct`), suggested (`predicted`) and submitted (`gold`) items."""


class EditCounts(BaseModel):
    suggested_count: int = 0
    kept_count: int = 0
    added_count: int = 0

    @property
    def edit_count(self) -> int:
        return self.suggested_count - self.kept_count + self.added_count

    @property
    def item_count(self) -> int:
        """The submitted items, which is the number of edits without any suggestion."""
        return self.kept_count + self.added_count

    @property
    def saved_fraction(self) -> float | None:
        """Negative if the suggestions caused work. None if nothing was submitted."""
        return 1 - self.edit_count / self.item_count if self.item_count else None


class PeriodSavings(BaseModel):
    submission_count: int = 0
    total: EditCounts = EditCounts()
    entities: EditCounts = EditCounts()
    relations: EditCounts = EditCounts()


class LabelAcceptance(EditCounts):
    kind: LabelKind
    label: str | None


class Savings(BaseModel):
    overall: PeriodSavings = PeriodSavings()
    recent: PeriodSavings = PeriodSavings()
    """Over the last RECENT_SUBMISSIONS."""
    by_label: list[LabelAcceptance] = []
    """Only over submissions that had a suggested item, so `added_count` counts omissions."""


def compare_submission(
    annotation: Document, suggestion: Document, symmetric_labels: Collection[str] = ()
) -> LabelCounts:
    """Compare what an annotator submitted with the suggestion that the editor opened."""
    counts: LabelCounts = {}
    for kind, result in match_by_kind(annotation, suggestion, symmetric_labels).items():
        kept, suggested, submitted = (
            Counter(item.label for item in items)
            for items in (result.true_positives, result.predicted.values(), result.gold.values())
        )
        for label in suggested | submitted:
            counts[kind, label] = Counts(kept[label], suggested[label], submitted[label])
    return counts


def summarize_savings(submissions: Sequence[LabelCounts]) -> Savings:
    """Sum the results of `compare_submission`, which are in the order of submission."""
    by_label = _sum_by_label(s for s in submissions if any(c.predicted for c in s.values()))
    return Savings(
        overall=_summarize_period(submissions),
        recent=_summarize_period(submissions[-RECENT_SUBMISSIONS:]),
        by_label=[
            LabelAcceptance(
                kind=kind, label=label, **_count_edits([by_label[kind, label]]).__dict__
            )
            for kind, label in sorted(by_label, key=lambda key: (key[0], key[1] or ""))
        ],
    )


def _summarize_period(submissions: Sequence[LabelCounts]) -> PeriodSavings:
    totals = _sum_by_label(submissions)
    return PeriodSavings(
        submission_count=len(submissions),
        total=_count_edits(totals.values()),
        entities=_count_edits(c for (kind, _), c in totals.items() if kind == "entity"),
        relations=_count_edits(c for (kind, _), c in totals.items() if kind == "relation"),
    )


def _sum_by_label(submissions: Iterable[LabelCounts]) -> LabelCounts:
    totals: LabelCounts = {}
    for submission in submissions:
        for key, counts in submission.items():
            totals[key] = totals.get(key, Counts()) + counts
    return totals


def _count_edits(counts: Iterable[Counts]) -> EditCounts:
    total = sum(counts, Counts())
    return EditCounts(
        suggested_count=total.predicted,
        kept_count=total.correct,
        added_count=total.gold - total.correct,
    )
