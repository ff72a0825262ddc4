import pytest
from playwright.sync_api import expect
from support.editor import open_browser_page
from support.graph_documents import parse_markup

from pa_model import build_graph, write_graph

pytestmark = pytest.mark.slow

MARKUP_NAME = "</script><!--<img src=x onerror=alert(1)>$data"
SUPPLIER_COUNT = 10_000


def test_the_page_leads_from_a_search_to_the_evidence(tmp_path):
    meta = {"source_file": "report.pdf", "source_page": 4}
    documents = [
        parse_markup("🦊 {Zoë Berg|P} runs {Norvex|O}.", (0, "runs", 1, 0.9), meta=meta),
        parse_markup(f"{{Berg|P}} owns {{{MARKUP_NAME}|O}}.", (0, "owns", 1, 0.8), id=MARKUP_NAME),
        *(
            parse_markup(f"{{Talmo {number}|O}} supplies {{Norvex|O}}.", (0, "supplies", 1, 0.3))
            for number in range(SUPPLIER_COUNT)
        ),
    ]
    write_graph(build_graph(documents), tmp_path / "graph.html")
    with open_browser_page() as page:
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto((tmp_path / "graph.html").as_uri())
        page.on("request", lambda request: problems.append(request.url))
        for width in (1300, 360):
            page.set_viewport_size({"width": width, "height": 700})
            page.fill("#search", "zoe")
            page.click(".result")
            expect(page.locator("h2")).to_have_text("Zoë Berg P")
            expect(page.locator("mark")).to_have_text(["Zoë Berg", "Norvex"])
            expect(page.locator(".evidence")).to_contain_text("report.pdf · page 4")
            page.click(".edge:has-text('owns')")
            expect(page.locator("blockquote").last).to_have_text(f"Berg owns {MARKUP_NAME}.")
            assert page.evaluate("document.documentElement.scrollWidth") == width
            page.click(".diagram a:has-text('Norvex')")
            expect(page.locator("h2 + p")).to_contain_text("10,001 facts")
            assert page.locator("*").count() < 2_000
        page.fill("#min-score", "0.5")
        expect(page.locator("details")).to_have_count(1)
        page.go_back()
        expect(page.locator("h2")).to_have_text("Zoë Berg P")
        assert problems == []
