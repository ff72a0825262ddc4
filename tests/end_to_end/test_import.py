import pytest
from support.corpus import get_triples, make_corpus, write_jsonl
from support.markup import MARKUP_PROJECTS

from pa_model.formats import Notes


@pytest.mark.parametrize("name", ["iframe", "paragraphs"])
def test_a_markup_project_learns_from_imports_and_is_pre_annotated(deployment, tmp_path, name):
    project = deployment.create_project(MARKUP_PROJECTS[name][0])
    *annotated, new_document = make_corpus(41, ["owns"], seed=6)
    (directory := tmp_path / "input").mkdir()
    write_jsonl(directory / "annotated.jsonl", annotated)
    (directory / "report.md").write_text(f"# A heading\n\n{new_document.text}")
    project.connect()

    first, second = (deployment.run_command("import", project.name, directory) for _ in range(2))

    assert first.stdout == "Imported 41 tasks, 40 of them annotated.\n"
    assert second.stdout == "Imported 0 tasks, 0 of them annotated.\n"
    project.wait_for_training(40)
    project.wait_for_pool(1)
    task = project.open_task(max(task["id"] for task in project.list_tasks()))
    assert task["data"]["source_file"] == str(directory / "report.md")
    content = project.config.parse_content(project.config.get_text_field(task))
    result = max(task["predictions"], key=lambda prediction: prediction["id"])["result"]
    suggested = project.config.parse_result(content, result, Notes(), "task")
    assert get_triples(suggested) >= get_triples(new_document)
