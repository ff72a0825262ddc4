"""Renders the status pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from pa_labelstudio.status import overview
from pa_labelstudio.status.chart import PLOT_HEIGHT, PLOT_WIDTH, build_chart
from pa_labelstudio.status.learning_curve import build_learning_curve
from pa_labelstudio.status.report import ProjectStatus
from pa_model.evaluation.agreement_report import describe_confusion
from pa_model.evaluation.suspected_errors import describe_suspected_error
from pa_platform.retraining.result import describe_result

_TEMPLATES = Environment(
    loader=PackageLoader("pa_labelstudio.status"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "with_noun": overview.format_count,
    "estimate": overview.format_estimate,
    "percentage": overview.format_percentage,
}
_TEMPLATES.globals |= {
    "overview": overview,
    "describe_confusion": describe_confusion,
    "describe_result": describe_result,
    "describe_suspected_error": describe_suspected_error,
    "PLOT_HEIGHT": PLOT_HEIGHT,
    "PLOT_WIDTH": PLOT_WIDTH,
}


@dataclass(frozen=True)
class PageLinks:
    index_path: str
    """The path of the list of projects, relative to the page, so that a proxy can add a prefix."""
    viewer_host: str
    """The host that the browser requested, on which it also reaches the embedded Label Studio."""
    has_other_projects: bool
    run_url: str | None = None
    has_report: bool = False


def render_index_page(statuses: Sequence[ProjectStatus], links: PageLinks) -> str:
    return _TEMPLATES.get_template("index.html").render(statuses=statuses, links=links)


def render_project_page(status: ProjectStatus, links: PageLinks) -> str:
    curve = build_learning_curve(status.suggestions, status.results)
    return _TEMPLATES.get_template("project.html").render(
        status=status,
        links=links,
        curve=curve,
        chart=build_chart(curve.points) if curve.points else None,
        acceptance={(row.kind, row.label): row for row in status.suggestions.savings.by_label},
    )
