"""What a lead sets up for several annotators."""

from contextlib import closing

from support.corpus import get_triples, make_corpus, make_sentence

from pa_labelstudio.labeling_config import build_config
from pa_labelstudio.projects.state import AnnotationSummary


def test_overlap_gives_a_task_to_two_annotators_until_disconnect(deployment, project):
    document = make_corpus(1, ["owns"])[0]
    (task_id,) = project.import_tasks([document])

    assert "2 annotators on 100% of the tasks" in project.connect("--overlap", "100").stderr

    project.submit_annotation(task_id, document)
    with closing(deployment.invite_annotator()) as session:
        assert session.get(f"/api/projects/{project.id}/next/").json()["id"] == task_id
        body = {"result": project.config.build_result(document)[:2], "lead_time": 2}
        session.post(f"/api/tasks/{task_id}/annotations/", json=body).raise_for_status()
    deployment.wait_until(
        lambda: project.records.load_record(AnnotationSummary).agreement.task_count
    )
    status = deployment.run_command("status", project.name).stdout
    assert "entity F1 100, relation F1 0, on 1 task" in status

    deployment.run_command("disconnect", project.name)
    assert project.get_settings()["maximum_annotations"] == 1


def test_a_project_starts_from_a_model_with_other_label_names(
    deployment, owns_model_directory, tmp_path
):
    project = deployment.create_project(build_config(["Company"], [["controls"]]))
    (tmp_path / "labels.yaml").write_text("entities: {Company: a firm}\nteacher: dictionary\n")
    options = ["--from", owns_model_directory, "--labels", tmp_path / "labels.yaml"]

    refusal = project.connect(*options, check=False)
    assert "no entity label matches" in refusal.stderr and not project.records.is_connected
    project.connect(*options, "--map", "ORG=Company", "--map", "owns=controls")

    project.wait_for_selection(1)
    _, suggested = project.suggest_for_new_task(make_sentence("Norvex", "owns", "Talmar"))
    assert get_triples(suggested) == {("Norvex", "controls", "Talmar")}
    assert project.records.load_connection().labels.entities["Company"].description == "a firm"
