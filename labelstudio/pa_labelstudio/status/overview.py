"""The first lines of a project's status, which the page and `arcloop status` share."""

from collections.abc import Sequence
from typing import NamedTuple

from pa_labelstudio.status.learning_curve import (
    MIN_LABEL_EXAMPLES,
    CurveBasis,
    LearningCurve,
    Trend,
    list_scarce_labels,
)
from pa_labelstudio.status.messages import describe_loop_status
from pa_labelstudio.status.report import ProjectStatus
from pa_model.evaluation.agreement_report import AgreementReport, AgreementScores
from pa_model.evaluation.bootstrap import Estimate
from pa_platform.suggestions.accuracy import Accuracy
from pa_platform.suggestions.record import Source

MAX_NAMED_LABELS = 8

_TREND_DESCRIPTIONS = {
    Trend.RISING: "More annotation is still helping.",
    Trend.FLAT: "The curve is flat, so more of the same data will help little.",
    Trend.UNCERTAIN: "That is within the noise, so it is too early to tell.",
}


class Headline(NamedTuple):
    title: str
    lines: Sequence[str]
    detail: str = ""
    caveat: str = ""
    """What no view may omit."""

    @property
    def value(self) -> str:
        return ", ".join(self.lines)

    @property
    def explanation(self) -> str:
        return "; ".join(filter(None, [self.detail, self.caveat]))


def list_headlines(status: ProjectStatus) -> list[Headline]:
    """Return what is live, how accurate it is, the edits that it saved, and the next training."""
    activity = describe_loop_status(status.loop) if status.is_running else "arcloop is not running"
    remaining_count = status.predictions.remaining_count if status.is_running else 0
    progress = f"{format_count(status.annotations.annotated_count, 'task')} annotated"
    progress += f"; predicting the next {remaining_count:,}" if remaining_count else ""
    return [
        _describe_live_model(status),
        _describe_accuracy(status),
        _describe_savings(status),
        Headline("training", [activity], progress),
    ]


def describe_last_gain(curve: LearningCurve) -> str:
    """Return what the last doubling of the data gained, or "" if that is not known yet."""
    gain = curve.compute_last_gain()
    if gain is None:
        return ""
    changes = {"entity": gain.entity_f1, "relation": gain.relation_f1}
    text = " and ".join(f"{kind} F1 by {100 * c.value:+.0f}" for kind, c in changes.items() if c)
    counts = f"{gain.before_count:,} to {gain.after_count:,}"
    if curve.basis == CurveBasis.HELD_OUT:
        return f"Going from {counts} annotated tasks changed held-out {text} points."
    trend = _TREND_DESCRIPTIONS[gain.trend]
    return f"Going from about {counts} annotated tasks changed {text} points. {trend}"


def describe_scarce_labels(status: ProjectStatus) -> str:
    """Return the labels that are short of examples, or "" if there are none."""
    scarce = list_scarce_labels(status.suggestions)
    names = [f"{row.label.name} ({row.example_count})" for row in scarce[:MAX_NAMED_LABELS]]
    if len(scarce) > MAX_NAMED_LABELS:
        names.append(f"and {len(scarce) - MAX_NAMED_LABELS:,} more")
    return f"Fewer than {MIN_LABEL_EXAMPLES} examples: {', '.join(names)}." if names else ""


def describe_unsupported_labels(status: ProjectStatus) -> str:
    names = ", ".join(status.suggestions.unsupported_labels)
    return names and f"The teacher cannot help with {names}. That takes a trained model."


def describe_agreement(report: AgreementReport) -> str:
    """Return the overall agreement, or "" if no task has two annotators."""
    if not report.task_count:
        return ""
    tasks = format_count(report.task_count, "task")
    text = f"{_describe_agreement_scores(report)}, on {tasks} with several annotators."
    *_, second_lowest, lowest = report.annotators
    if _describe_agreement_scores(lowest) != _describe_agreement_scores(second_lowest):
        text += f" The lowest is {lowest.name}, with {_describe_agreement_scores(lowest)}."
    return text


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_percentage(fraction: float | None) -> str:
    return "-" if fraction is None else f"{round(100 * fraction)}%"


def format_estimate(estimate: Estimate) -> str:
    """Return F1 in points, with its interval if it has one."""
    interval = f" ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"
    return f"{100 * estimate.value:.0f}{interval if estimate.low < estimate.high else ''}"


def _describe_live_model(status: ProjectStatus) -> Headline:
    if status.champion is None:
        sources = "the dictionary" if status.suggestions.teacher_error else "the teacher"
        loading = "; the teacher is loading" if status.suggestions.is_teacher_loading else ""
        return Headline("live", [sources], f"no model has been trained yet{loading}")
    detail = status.champion.describe_promotion()
    if status.is_held_by_rollback:
        detail += "; the rollback holds until the next `arcloop promote`"
    return Headline("live", [status.champion.full_name], detail)


def _describe_accuracy(status: ProjectStatus) -> Headline:
    by_source, champion = status.suggestions.accuracy, status.champion
    untrained = by_source.get(Source.TEACHER) or by_source.get(Source.DICTIONARY)
    if accuracy := by_source.get(Source.TAGGER) if champion else untrained:
        scores = {"entity": accuracy.entity_f1, "relation": accuracy.relation_f1}
        lines = [f"{kind} F1 {format_estimate(e)}" for kind, e in scores.items() if e]
        tasks = format_count(accuracy.task_count, "recent task")
        evidence = f"95% intervals on {tasks}, scored before training on them"
        return Headline("accuracy", lines, evidence, _describe_preannotation(accuracy))
    for result in status.results:
        if champion and result.version == champion.number and result.gate.scores:
            gate = result.gate
            kinds = ("entity", "relation")
            lines = [f"{k} F1 {100 * gate.scores[f'{k}_f1']:.0f}" for k in kinds]
            evidence = f"on {format_count(gate.document_count, 'held-out task')}"
            return Headline("accuracy", lines, f"{evidence}; new submissions add an interval")
    return Headline(
        "accuracy", ["not measured yet"], "the next submitted task gives a first figure"
    )


def _describe_preannotation(accuracy: Accuracy) -> str:
    if not accuracy.preannotated_count:
        return ""
    count = f"{accuracy.preannotated_count:,} of {accuracy.task_count:,}"
    return f"{count} tasks were pre-annotated, which favors the model"


def _describe_savings(status: ProjectStatus) -> Headline:
    overall, recent = status.suggestions.savings.overall, status.suggestions.savings.recent
    if overall.total.saved_fraction is None:
        return Headline("edits saved", ["none yet"], "no suggestion has been submitted")
    lines = [f"{format_percentage(overall.total.saved_fraction)} overall"]
    if recent.submission_count < overall.submission_count:
        lately = format_percentage(recent.total.saved_fraction)
        lines.append(f"{lately} in the last {recent.submission_count} submissions")
    detail = (
        f"{format_count(overall.total.edit_count, 'edit')} in place of "
        f"{overall.total.item_count:,}, in {format_count(overall.submission_count, 'submission')}"
    )
    return Headline("edits saved", lines, detail)


def _describe_agreement_scores(scores: AgreementScores) -> str:
    text = f"entity F1 {100 * scores.entity_f1:.0f}"
    return (
        text if scores.relations.is_empty else f"{text}, relation F1 {100 * scores.relation_f1:.0f}"
    )
