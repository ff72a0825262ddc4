"""An evaluation as one HTML page that needs no script, font or network."""

from collections.abc import Collection, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from pa_model.document import Document, Relation, Triple
from pa_model.evaluation.comparison import Comparison
from pa_model.evaluation.matching import match_documents
from pa_model.evaluation.report.attention import (
    AttentionMap,
    AttentionModel,
    build_attention_maps,
    select_best_by_label,
)
from pa_model.evaluation.report.cases import (
    MAX_EXAMPLES_PER_LABEL,
    AnyItem,
    ErrorCase,
    describe_with_types,
    group_errors_by_label,
    select_error_cases,
)
from pa_model.evaluation.summary import Evaluation, arrange_tables
from pa_model.visualization import render_document

MAX_ATTENTION_MAPS_PER_DOCUMENT = 12


def render_report(
    title: str,
    evaluation: Evaluation,
    gold: Sequence[Document],
    predicted: Sequence[Document],
    symmetric: Collection[str] = (),
    *,
    model: AttentionModel | None = None,
    warnings: Sequence[str] = (),
    comparison: Comparison | None = None,
) -> str:
    """Return the page, with scores, errors for each label, drawings and attention maps.

    Args:
        title: The page's heading.
        evaluation: The scores of `predicted` against `gold`.
        gold: The reference documents.
        predicted: The predictions, in the same order.
        symmetric: The relation labels that match in either direction.
        model: The model that made `predicted`, which provides the attention weights.
        warnings: Sentences that qualify the scores.
        comparison: The comparison with another system.
    """

    def build_document_maps(case: ErrorCase) -> list[AttentionMap]:
        document, wrong = (
            case.predicted,
            [e for e in case.false_positives if isinstance(e, Relation)],
        )
        relations = [*dict.fromkeys((*wrong, *document.relations))][
            :MAX_ATTENTION_MAPS_PER_DOCUMENT
        ]
        return build_attention_maps(model, ((document, r) for r in relations)) if model else []

    matches = match_documents(gold, predicted, symmetric=symmetric)
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        title=title,
        evaluation=evaluation,
        warnings=warnings,
        comparison=comparison,
        label_errors=group_errors_by_label(gold, predicted, matches),
        max_examples=MAX_EXAMPLES_PER_LABEL,
        cases=select_error_cases(gold, predicted, matches),
        label_maps=build_attention_maps(model, select_best_by_label(predicted)) if model else [],
        arrange_tables=arrange_tables,
        build_document_maps=build_document_maps,
        describe_with_types=describe_with_types,
        render_with_errors=_render_with_errors,
    )


def _render_with_errors(document: Document, errors: Sequence[AnyItem]) -> str:
    return render_document(document, [e for e in errors if not isinstance(e, Triple)])
