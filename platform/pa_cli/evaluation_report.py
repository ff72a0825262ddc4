"""Runs `arcloop evaluate` and formats its scores."""

import logging
from collections.abc import Iterable, Sequence
from math import ceil, floor
from pathlib import Path

from pa_cli.console import print_json, print_lines, print_table
from pa_cli.evaluation_inputs import (
    GoldSource,
    locate_system,
    read_gold,
    read_predictions,
    run_model,
)
from pa_model.atomic import check_writable, write_atomically
from pa_model.errors import InputError
from pa_model.evaluation import Counts, Evaluation, evaluate
from pa_model.evaluation.comparison import Comparison, SliceComparison, compare_evaluations
from pa_model.evaluation.report import render_report
from pa_model.evaluation.summary import Slice, arrange_tables

logger = logging.getLogger(__name__)

_SCORE_HEADERS = ("Gold", "Predicted", "Precision", "Recall", "F1")


def print_evaluation(
    reference: str,
    gold_source: GoldSource,
    other_reference: str | None,
    symmetric_labels: Iterable[str],
    *,
    as_json: bool,
    report_path: Path | None,
) -> None:
    """Score a model or a predictions file, and print the scores.

    Args:
        reference: A model or a predictions file.
        gold_source: The annotated documents.
        other_reference: A second one to compare the first with.
        symmetric_labels: Relation labels without direction, besides those of the models.
        as_json: Whether to print JSON instead of tables.
        report_path: Where to write an HTML report.

    Raises:
        InputError: The gold has no annotations, the predictions are not of its texts, or
            `report_path` is not an HTML file.
        StorageError: `report_path` cannot be written. This is checked before predicting.
    """
    if report_path:
        if report_path.suffix.lower() not in (".html", ".htm") or report_path.is_dir():
            raise InputError(f"--report is {report_path}; it must name an .html file.")
        check_writable(report_path)
    references = [reference] if other_reference is None else [reference, other_reference]
    model_paths = {name: locate_system(name) for name in references}
    gold = read_gold(gold_source)
    # Loading a model takes seconds, so invalid files are reported first.
    systems = {name: read_predictions(name, gold) for name, p in model_paths.items() if not p}
    systems |= {name: run_model(name, path, gold) for name, path in model_paths.items() if path}
    warnings = [warning for system in systems.values() for warning in system.warnings]
    for warning in warnings:
        logger.warning("%s", warning.replace("\n", " "))

    models = [system.model for system in systems.values() if system.model]
    symmetric = set(symmetric_labels).union(*(model.symmetric_labels for model in models))
    system, comparison = systems[reference], None
    evaluation = evaluate(gold, system.predicted, symmetric)
    if other_reference is not None:
        other = evaluate(gold, systems[other_reference].predicted, symmetric)
        comparison = compare_evaluations(reference, evaluation, other_reference, other)

    if as_json:
        compared = {"comparison": comparison.as_dict()} if comparison else {}
        print_json({**evaluation.as_dict(), "warnings": warnings, **compared})
    elif comparison:
        _print_comparison(comparison)
    else:
        _print_scores(evaluation)
    if report_path:
        page = render_report(
            f"{reference} on {gold_source.path}",
            evaluation,
            gold,
            system.predicted,
            symmetric,
            model=system.model,
            warnings=warnings,
            comparison=comparison,
        )
        with write_atomically(report_path) as temporary_path:
            temporary_path.write_text(page, "utf-8", errors="replace")


def _print_section(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_table(headers, rows)
    print_lines([""])


def _print_scores(evaluation: Evaluation) -> None:
    for heading, rows in arrange_tables(evaluation.slices).items():
        _print_section(
            [heading, *_SCORE_HEADERS, "95% CI"],
            [
                [name, *_format_counts(row.total), _format_interval(row)]
                for name, row in rows.items()
            ],
        )
    for heading, counts_by_score in evaluation.build_threshold_tables().items():
        _print_section(
            [heading, *_SCORE_HEADERS],
            [[min_score, *_format_counts(counts)] for min_score, counts in counts_by_score.items()],
        )
    if evaluation.calibration:
        print_lines(
            [f"Expected calibration error of relations: {evaluation.calibration_error:.3f}"]
        )
    print_lines(
        f"Strict F1 of {kind}: {row.f1.value:.1%} (95% confidence interval {row.f1.low:.1%} to "
        f"{row.f1.high:.1%})"
        for kind, row in evaluation.slices["strict"].items()
        if row.counts
    )


def _print_comparison(comparison: Comparison) -> None:
    print_lines([f"A: {comparison.name}", f"B: {comparison.other_name}", ""])
    for heading, rows in arrange_tables(comparison.tables).items():
        _print_section(
            [heading, "F1 of A", "F1 of B", "A - B", "95% CI"],
            [[name, *_format_difference(row)] for name, row in rows.items()],
        )
    print_lines(["* Significant.", *comparison.describe_outcomes()])


def _format_counts(counts: Counts) -> list[object]:
    percents = (f"{100 * score:.1f}" for score in (counts.precision, counts.recall, counts.f1))
    return [counts.gold, counts.predicted, *percents]


def _format_interval(row: Slice) -> str:
    """Whole percents keep the table within 80 columns."""
    return f"{floor(100 * row.f1.low)}-{ceil(100 * row.f1.high)}"


def _format_difference(row: SliceComparison) -> list[str]:
    difference = row.difference
    return [
        f"{100 * row.f1:.1f}",
        f"{100 * row.other_f1:.1f}",
        f"{'* ' if difference.is_significant else ''}{100 * difference.value:+.1f}",
        f"{100 * difference.low:+.1f} to {100 * difference.high:+.1f}",
    ]
