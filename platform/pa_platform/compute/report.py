"""Stores a version's scores and HTML report with its MLflow run."""

import json
from collections.abc import Callable
from pathlib import Path

from pa_model.document import Document
from pa_model.models.loading import load_model
from pa_platform.compute.evaluation_job import run_evaluation_job
from pa_platform.registry.runs import RunLogger
from pa_platform.registry.version import Version


def log_report(
    version: Version,
    gold: list[Document],
    run_evaluation: Callable[..., tuple[str, str]] = run_evaluation_job,
) -> None:
    """Evaluate `version` on the held-out documents `gold`, and log the results.

    Raises:
        ArcloopError: The evaluation job failed.
    """
    assert version.run_id is not None
    scores, page = run_evaluation(_build_report, version.get_directory(), version.full_name, gold)
    run = RunLogger(version.tracking, version.run_id)
    run.log_text(scores, "evaluation/scores.json")
    run.log_text(page, "evaluation/report.html")


def _build_report(directory: Path, title: str, gold: list[Document]) -> tuple[str, str]:
    from pa_model.evaluation import evaluate
    from pa_model.evaluation.report import render_report
    from pa_model.evaluation.summary import describe_training_overlap

    model = load_model(directory)
    predictions = model.extract(gold)
    evaluation = evaluate(gold, predictions, model.symmetric_labels)
    warnings = describe_training_overlap(title, model.trained_on, gold)
    page = render_report(
        title, evaluation, gold, predictions, model.symmetric_labels, model=model, warnings=warnings
    )
    return json.dumps(evaluation.as_dict(), indent=2), page
