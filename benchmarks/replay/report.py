"""The figures and the plot of a replay."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import Any

from benchmarks.replay.annotator import EditCount, count_edits
from benchmarks.replay.simulation import Simulation
from pa_model.document import Document
from pa_model.evaluation import count_matches, sum_counts
from pa_platform.suggestions.accuracy import estimate_accuracy
from pa_platform.suggestions.record import Source, TaskRecord
from pa_platform.suggestions.savings import compare_submission, summarize_savings

KINDS = {"all": ("span", "arc"), "spans": ("span",), "arcs": ("arc",)}
FIRST_TASK_COUNTS = (10, 50, 100)
STRETCH_TASKS = 50

type Json = dict[str, Any]


def list_edit_counts(
    records: Sequence[TaskRecord], kinds: Sequence[str], gold: Sequence[Document] | None = None
) -> list[EditCount]:
    """Count each task's edits: toward what was submitted, or else toward `gold`."""
    return [
        count_edits(expected, record.predictions.suggestion, kinds, record.symmetric_labels)
        for record, expected in zip(records, gold or [r.annotation for r in records], strict=True)
    ]


def compute_saved_fraction(counts: Sequence[EditCount]) -> float | None:
    item_count = sum(count.items for count in counts)
    return round(1 - sum(count.edits for count in counts) / item_count, 4) if item_count else None


def summarize_edits(records: Sequence[TaskRecord]) -> Json:
    """Return the edits saved by the benchmark's own count, and by the status page's."""
    summary: Json = {}
    for name, kinds in KINDS.items():
        counts = list_edit_counts(records, kinds)
        starts = range(max(len(counts) - STRETCH_TASKS, 0) + 1)
        stretches = (compute_saved_fraction(counts[i : i + STRETCH_TASKS]) for i in starts)
        summary[name] = {
            "whole_run": compute_saved_fraction(counts),
            **{f"first_{n}": compute_saved_fraction(counts[:n]) for n in FIRST_TASK_COUNTS},
            f"worst_{STRETCH_TASKS}": min((s for s in stretches if s is not None), default=None),
        }
    savings = summarize_savings(
        [
            compare_submission(r.annotation, r.predictions.suggestion, r.symmetric_labels)
            for r in records
        ]
    )
    fraction = savings.overall.total.saved_fraction
    return {"edits_saved": summary, "status_page_edits_saved": fraction and round(fraction, 4)}


def check_intervals(simulation: Simulation, test: Sequence[Document]) -> Json | None:
    """Compare the status page's F1 with the live model's on `test`. None if it shows no F1."""
    source = Source.TAGGER if simulation.champion else Source.TEACHER
    accuracy = estimate_accuracy(simulation.records, source)
    if accuracy is None:
        return None
    predicted = simulation.get_models()[source].extract([document.text for document in test])
    totals = sum_counts(count_matches(test, predicted, symmetric=simulation.symmetric_labels))
    checkpoint: Json = {"tasks": len(simulation.records), "source": source}
    for kind, estimate, counts in [
        ("entity", accuracy.entity_f1, totals.entities),
        ("relation", accuracy.relation_f1, totals.relations),
    ]:
        if estimate:
            values = {"test": counts.f1, **asdict(estimate)}
            checkpoint[kind] = {name: round(value, 4) for name, value in values.items()}
    return checkpoint


def compute_coverage(checkpoints: Sequence[Json]) -> Json:
    """Return, for each kind, how many of the intervals contain the test F1."""
    coverage = {}
    for kind in ("entity", "relation"):
        rows = [checkpoint[kind] for checkpoint in checkpoints if kind in checkpoint]
        covered_count = sum(row["low"] <= row["test"] <= row["high"] for row in rows)
        coverage[kind] = {"covered": covered_count, "checkpoints": len(rows)}
    return coverage


def plot_savings(records: Sequence[TaskRecord], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for title, kinds in KINDS.items():
        edits, totals = map(accumulate, zip(*list_edit_counts(records, kinds), strict=True))
        curve = [100 * (1 - e / t) if t else 0 for e, t in zip(edits, totals, strict=True)]
        axes.plot(range(1, len(curve) + 1), curve, label=title)
    axes.set(xlabel="tasks annotated", ylabel="edits saved so far (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
