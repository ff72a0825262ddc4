"""The status pages and `arcloop status`, on a real registry."""

import html
import re
from urllib.parse import urljoin

import pytest
from fastapi import APIRouter, FastAPI
from fastapi.testclient import TestClient
from support.editor import open_browser_page
from support.fake_label_studio import make_connection
from support.status_records import make_accuracy, save_example_records

from pa_labelstudio.backend_client import BACKEND_PATH
from pa_labelstudio.instance import Instance, register_instance
from pa_labelstudio.projects.state import LoopState, LoopStatus, RetrainingHistory, SuggestionReport
from pa_labelstudio.projects.store import ProjectStore
from pa_labelstudio.status.routes import add_status_routes
from pa_labelstudio.status.text import render_status_lines
from pa_platform.registry.runs import RunLogger
from pa_platform.registry.version import PromotionReason
from pa_platform.suggestions.record import Source

INSTANCE = Instance(url="http://127.0.0.1:8", model=None, mlflow_url="http://127.0.0.1:7")


@pytest.fixture
def project(settings):
    project = ProjectStore(settings.workspace).get_project("news")
    project.save_connection(make_connection(title="<b>News</b>", secret="secret-of-news"))
    with register_instance(settings.workspace, INSTANCE):
        yield project


@pytest.fixture
def champion(registry, register_version, tmp_path):
    """Version 2. The status never loads a model."""
    (tmp_path / "model").mkdir()
    for _ in range(2):
        version = register_version("news", tmp_path / "model")
        registry.promote_version(version, PromotionReason.MANUAL)
    return version


@pytest.fixture
def client(settings, registry):
    app, router = FastAPI(), APIRouter(prefix=BACKEND_PATH)
    add_status_routes(router, settings, lambda: registry)
    app.include_router(router)
    return TestClient(app, base_url="http://localhost")


def get_page_text(client, path=BACKEND_PATH):
    content = client.get(path).raise_for_status().text.partition("<main>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", content)).split())


def get_link(client, url, title):
    match = re.search(rf'href="([^"]+)">(<bdi>)?{title}<', client.get(url).text)
    return match and urljoin(url, match[1])


def test_the_first_lines_say_what_is_live_how_good_it_is_and_what_is_next(
    settings, client, project, champion
):
    save_example_records(project)
    expected_in_order = [
        "news/2",
        "entity F1 80 (75 to 85)",
        "relation F1 50 (45 to 55)",
        "30 of 40 tasks were pre-annotated",
        "40% overall",
        "100% in the last 50 submissions",
        "queued",
    ]
    for text in (get_page_text(client)[:700], " ".join(render_status_lines(settings, "news")[:9])):
        assert re.search(".*".join(map(re.escape, expected_in_order)), text), text


def test_the_page_and_the_command_show_each_section(settings, client, project, champion):
    save_example_records(project)
    page, output = get_page_text(client), " ".join(render_status_lines(settings, "news"))
    for expected in (
        "relation F1 by +20 points. More annotation is still helping",
        "Fewer than 50 examples: supplies (3).",
        "The teacher cannot help with supplies",
        "The lowest is <i>Cy</i>",
    ):
        assert expected in page and expected in output
    assert "Task 41 <i>Cy</i> <i>Norvex</i> owns Talmar" in page and "Missing relation" in page
    assert "ORG tagger 300 100% 0" in page and "supplies none 3" in page
    assert "1 without a label" in page and "2 live" in page
    assert "tagger for ORG; teacher for owns; none for supplies" in output


def test_user_text_stays_text_and_no_credential_is_shown(client, project, champion):
    save_example_records(project)
    page = client.get(BACKEND_PATH).text
    assert 'href="http://127.0.0.1:9/projects/3/data?task=41"' in page
    for unexpected in ("<i>", "<b>News", "token-of-the-lead", "secret-of-news"):
        assert unexpected not in page


def test_after_a_rollback_the_restored_version_is_live(registry, client, project, champion):
    save_example_records(project)
    registry.roll_back("news")
    page = get_page_text(client)
    assert "1 live" in page and "rollback holds" in page
    assert "2 live" not in page and "Missing relation" not in page


def test_a_small_project_has_the_teachers_accuracy_from_its_first_task(client, project):
    assert "not measured yet" in get_page_text(client)
    accuracy = make_accuracy(Source.TEACHER, 0.6, 0.0, task_count=1, preannotated_count=0)
    project.save_record(SuggestionReport(accuracy={Source.TEACHER: accuracy}))
    page = get_page_text(client)
    assert "entity F1 60 (55 to 65) relation F1 0 (0 to 5)" in page and "pre-annotated" not in page


def test_an_unscored_champion_shows_its_held_out_scores(client, project, champion):
    save_example_records(project)
    project.save_record(SuggestionReport())
    page = get_page_text(client)
    assert "entity F1 80 relation F1 0 on 12 held-out tasks" in page
    assert "Going from 60 to 120 annotated tasks changed held-out entity F1 by +10" in page


def test_the_page_links_to_the_run_and_the_report(client, registry, project, champion):
    url = f"http://localhost{BACKEND_PATH}"
    assert get_link(client, url, "Evaluation report") is None
    assert client.get(f"{url}/projects/news/report").status_code == 404
    RunLogger(registry.tracking, champion.run_id).log_text("<p>scores", "evaluation/report.html")

    response = client.get(get_link(client, url, "Evaluation report"))

    assert response.text == "<p>scores" and "sandbox" in response.headers["content-security-policy"]
    assert get_link(client, url, "MLflow run").endswith(
        f":7/#/experiments/1/runs/{champion.run_id}"
    )
    assert get_link(client, url.replace("localhost", "team.example"), "MLflow run") is None


def test_several_projects_are_listed_and_each_has_a_page(settings, client, project):
    other = ProjectStore(settings.workspace).get_project("bücher")
    other.save_connection(make_connection(name="bücher", title="Books"))
    other.save_record(LoopStatus(state=LoopState.TRAINING, training_percent=40))
    (project.directory / RetrainingHistory.FILE_NAME).write_text("{")
    index_url = f"http://localhost{BACKEND_PATH}"

    page_url = get_link(client, index_url, "Books")

    assert "40%" in get_page_text(client) and "is damaged" in get_page_text(client)
    assert "40%" in get_page_text(client, page_url)
    assert "is damaged" not in get_page_text(client, page_url)
    assert get_link(client, page_url, "All projects") == index_url
    assert client.get(f"{index_url}/projects/missing").status_code == 404


@pytest.mark.slow
def test_the_page_fits_a_phone_and_refreshes_with_its_sections_open(client, project, champion):
    save_example_records(project)
    project.save_record(LoopStatus(errors=["x" * 300]))
    with open_browser_page() as page:
        page.route(
            f"**{BACKEND_PATH}",
            lambda route: route.fulfill(
                body=client.get(BACKEND_PATH).text, content_type="text/html"
            ),
        )
        page.set_viewport_size({"width": 320, "height": 640})
        page.goto(f"http://status.test{BACKEND_PATH}")
        for summary in page.locator("summary").all():
            summary.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        project.save_record(LoopStatus(state=LoopState.TRAINING, training_percent=73))
        page.evaluate("refreshContent()")

        assert "73%" in page.inner_text(".headlines")
        assert page.locator("details:not([open])").count() == 0
