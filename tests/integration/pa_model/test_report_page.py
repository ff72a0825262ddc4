import pytest
from support.corpus import make_sentence
from support.editor import open_browser_page

from pa_model.evaluation import evaluate
from pa_model.evaluation.comparison import compare_evaluations
from pa_model.evaluation.report import render_report

pytestmark = pytest.mark.slow


def test_the_report_fits_a_phone():
    gold, predicted = (
        [make_sentence("Norvex", "owns", "Talmar", "reports say " * 9, label * 9)] * 1200
        for label in ("Owned_By", "Supplied_By")
    )
    evaluation = evaluate(gold, predicted)
    comparison = compare_evaluations("first", evaluation, "second", evaluate(gold, gold))
    report = render_report("x" * 99, evaluation, gold, predicted, comparison=comparison)
    with open_browser_page() as page:
        page.set_viewport_size({"width": 375, "height": 700})
        page.set_content(report.replace("<details>", "<details open>"))
        overflowing = page.eval_on_selector_all(
            "html, .table, th, figure",
            "elements => elements.filter(e => e.scrollWidth > e.clientWidth).map(e => e.tagName)",
        )
    assert overflowing == []
