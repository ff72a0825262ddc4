import pytest
from playwright.sync_api import expect
from support.corpus import get_triples, make_corpus, make_sentence
from support.editor import Editor, open_browser_page

from pa_labelstudio.projects.state import SuggestionReport
from pa_model import Document
from pa_model.formats.notes import Notes

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


@pytest.fixture
def editor(deployment):
    with open_browser_page() as page:
        yield Editor(page, deployment.studio_url, deployment.login)


@pytest.fixture
def project(project, owns_model_directory):
    project.import_champion(owns_model_directory)
    project.import_tasks(make_corpus(8, ["owns"], seed=1))
    project.connect("--least-certain-first")
    project.wait_for_pool(1)
    return project


def submit_triples(project, editor, text):
    result = editor.submit_annotation()["result"]
    return get_triples(project.config.parse_result(text, result, Notes(), "task"))


def test_an_empty_project_has_suggestions_in_its_first_task_and_learns_from_it(
    deployment, editor, tmp_path
):
    label_file, texts = tmp_path / "labels.yaml", tmp_path / "texts.txt"
    label_file.write_text("{entities: {ORG: [Norvex]}, relations: [owns], teacher: dictionary}")
    texts.write_text("Norvex owns Quorvane.\nQuorvane grew.\n")
    project = deployment.create_project()
    project.connect("--labels", label_file)
    project.wait_for_selection(0)
    editor.import_file(project.id, texts)
    deployment.wait_until(lambda: [len(t["predictions"]) for t in project.list_tasks()] == [1, 1])

    editor.label_all_tasks(project.id)
    expect(editor.spans).to_have_text(["Norvex"])
    editor.draw_span("ORG", "Quorvane")
    editor.submit_annotation()

    expect(editor.page.locator(".lsf-htx-richtext")).to_contain_text("grew")
    expect(editor.spans).to_have_text(["Quorvane"])
    editor.submit_annotation()

    def get_savings():
        overall = project.records.load_record(SuggestionReport).savings.overall
        return overall.total if overall.submission_count == 2 else None

    savings = deployment.wait_until(get_savings)
    assert (savings.kept_count, savings.added_count) == (2, 1)


def test_the_stream_starts_with_the_least_certain_task(project, editor):
    scores = {task["id"]: task["predictions"][0]["score"] for task in project.list_tasks()}
    assert scores[editor.label_all_tasks(project.id)] == min(scores.values())


def test_a_suggested_relation_is_corrected_and_submitted(project, editor):
    document = make_sentence("Norvex", "owns", "Talmar")
    editor.open_task(project.id, *project.import_tasks([document]))
    expect(editor.spans).to_have_text(["Norvex", "Talmar"])
    expect(editor.relations).to_have_text(["owns"])

    editor.relabel_relation(0, "supplies")

    expect(editor.relations).to_have_text(["supplies"])
    assert submit_triples(project, editor, document.text) == {("Norvex", "supplies", "Talmar")}


def test_update_keeps_a_relation_after_relabel(deployment, project, editor):
    document = make_sentence("Norvex", "owns", "Talmar")
    text = f"{document.text} Kelzan agrees."
    (task_id,) = project.import_tasks([document.model_copy(update={"text": text})], annotated=True)
    project.set_label_config(project.get_settings()["label_config"].replace("owns", "controls"))
    deployment.run_command("relabel", project.name, "owns", "controls")
    editor.open_task(project.id, task_id)
    expect(editor.relations).to_have_text(["controls"])

    editor.draw_span("ORG", "Kelzan")

    assert submit_triples(project, editor, text) == {("Norvex", "controls", "Talmar")}


def test_a_span_drawn_in_interactive_mode_gets_its_relation(project, editor):
    backend = project.get_backend()
    fields = {key: backend[key] for key in ("url", "project", "auth_method", "basic_auth_user")}
    fields |= {"basic_auth_pass": project.records.load_connection().secret, "is_interactive": True}
    project.call_api("PATCH", f"ml/{backend['id']}", fields)
    document = make_sentence("Kelzan", "owns", "Fendor")
    head_only = Document(text=document.text, entities=document.entities[:1])
    (task_id,) = project.import_tasks([head_only], prediction_version=backend["title"])
    editor.open_task(project.id, task_id)
    editor.page.get_by_text("Auto-Annotation").first.click()

    editor.draw_span("ORG", "Fendor")

    expect(editor.relations).to_have_text(["owns"])
    assert submit_triples(project, editor, document.text) == get_triples(document)


def test_the_try_page_draws_relations_and_keeps_text_as_text(deployment, news, editor):
    page = editor.page
    page.goto(deployment.url)
    page.fill("textarea", "Norvex owns Talmar. <img src=x onerror=document.title='run'>")
    page.click("button")
    expect(page.locator("#picture svg:visible").first).to_contain_text("owns")
    assert page.locator("#picture img").count() == 0 and page.title() == "arcloop"
