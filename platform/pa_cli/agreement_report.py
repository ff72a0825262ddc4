"""Runs `arcloop agreement` and formats its report."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pa_cli.console import print_json, print_lines, print_table
from pa_model.errors import InputError
from pa_model.evaluation.agreement import AgreementTracker, Annotation
from pa_model.evaluation.agreement_report import (
    AgreementReport,
    AgreementScores,
    TaskId,
    describe_confusion,
)
from pa_model.evaluation.summary import NO_LABEL
from pa_model.formats import Notes
from pa_model.formats.context import ReadContext
from pa_model.formats.label_studio.annotators import read_annotations

logger = logging.getLogger(__name__)

_DEFAULT_DISAGREEMENT_LIMIT = 20
_MAX_CONFUSIONS = 10
_SCORE_HEADERS = ("Tasks", "Entity F1", "Relation F1")


@dataclass(frozen=True)
class AnnotationSource:
    name: str
    annotations: Sequence[Annotation]
    symmetric_labels: set[str]
    get_task_url: Callable[[TaskId], str | None]


def read_annotation_source(
    data: str, server_url: str, text_field: str | None, encoding: str | None
) -> AnnotationSource:
    """Read the export at the path `data`, or else the connected project of that name.

    Raises:
        ArcloopError: There is neither, the export is invalid, or Label Studio is unavailable.
    """
    path = Path(data)
    if data == "-" or (path.exists() and not path.is_dir()):
        return _read_export(
            path, server_url, ReadContext(Notes(), text_field=text_field, encoding=encoding)
        )
    from pa_labelstudio.projects.store import ProjectStore
    from pa_labelstudio.projects.task_reader import read_submissions
    from pa_platform.settings import load_settings

    projects = {p.name: p for p in ProjectStore(load_settings().workspace).list_projects()}
    if data not in projects:
        raise InputError(
            f"{data} is neither a file nor a connected project ({', '.join(projects) or 'none'} "
            "connected). Give a Label Studio JSON export, or a project's name."
        )
    connection = projects[data].load_connection()
    return AnnotationSource(
        data,
        sorted(read_submissions(projects[data]), key=lambda submission: submission.created_at),
        connection.get_symmetric_labels(),
        lambda task_id: connection.get_task_url(int(task_id)),
    )


def print_agreement(
    source: AnnotationSource, symmetric_labels: Iterable[str], limit: int | None, *, as_json: bool
) -> None:
    """Print the report, with at most `limit` disagreements.

    Raises:
        InputError: No task has annotations of two annotators.
    """
    tracker = AgreementTracker(source.symmetric_labels.union(symmetric_labels))
    tracker.set_annotations(source.annotations)
    report = tracker.build_report(
        _DEFAULT_DISAGREEMENT_LIMIT if limit is None and not as_json else limit
    )
    if not report.task_count:
        raise InputError(
            f"{source.name} has no task that two annotators annotated, so there is nothing to "
            "compare. Have a second person annotate some of the same tasks."
        )
    if report.uncompared_annotators:
        names = ", ".join(report.uncompared_annotators)
        logger.info("Left out the annotators who share no task with another: %s.", names)
    if as_json:
        content = report.model_dump(mode="json")
        for disagreement in content["disagreements"]:
            disagreement["url"] = source.get_task_url(disagreement["task_id"])
        print_json(content)
    else:
        _print_tables(report)
        print_lines(_format_disagreements(report, source.get_task_url))


def _read_export(path: Path, server_url: str, context: ReadContext) -> AnnotationSource:
    annotations = read_annotations(path, context)
    for line in context.notes.summary().splitlines():
        logger.info("%s", line)
    urls: dict[int | str, str] = {
        a.task_id: f"{server_url.rstrip('/')}/projects/{a.project_id}/data?task={a.task_id}"
        for a in annotations
        if a.project_id is not None and isinstance(a.task_id, int)
    }
    return AnnotationSource(str(path), annotations, set(), urls.get)


def _print_tables(report: AgreementReport) -> None:
    pairs = [(" and ".join(map(report.get_name, pair.ids)), pair) for pair in report.pairs]
    tables: dict[tuple[str, ...], list[Sequence[object]]] = {
        ("Annotator, against the others", *_SCORE_HEADERS): [
            *(_format_scores(annotator.name, annotator) for annotator in report.annotators),
            _format_scores("All", report),
        ],
        ("Pair", *_SCORE_HEADERS): [_format_scores(*pair) for pair in pairs],
        ("Label", "Kind", "Items", "F1"): [
            (row.label or NO_LABEL, row.kind, row.count, f"{100 * row.f1:.1f}")
            for row in report.labels
        ],
        ("Most confused", "Kind", "Count"): [
            (describe_confusion(row), row.kind, row.count)
            for row in report.confusions[:_MAX_CONFUSIONS]
        ],
    }
    for headers, rows in tables.items():
        if rows:
            print_table(headers, rows)
            print_lines([""])


def _format_scores(name: str, scores: AgreementScores) -> list[object]:
    kinds = (scores.entities, scores.relations)
    return [name, scores.task_count, *("-" if c.is_empty else f"{100 * c.f1:.1f}" for c in kinds)]


def _format_disagreements(
    report: AgreementReport, get_task_url: Callable[[TaskId], str | None]
) -> Iterator[str]:
    yield f"Disagreements: {report.disagreement_count:,}"
    for disagreement in report.disagreements:
        task_id = disagreement.task_id
        passage = "".join(f"[{s.text}]" if s.is_mention else s.text for s in disagreement.passage)
        yield ""
        heading = f"Task {task_id}, {disagreement.kind} ({disagreement.type})"
        yield "  ".join(filter(None, (heading, get_task_url(task_id))))
        yield f"  {' '.join(passage.split())}"
        yield from (f"  {report.describe_variant(variant)}" for variant in disagreement.variants)
    if (remaining_count := report.disagreement_count - len(report.disagreements)) > 0:
        yield from ("", f"{remaining_count:,} more; --limit or --json lists them.")
