import json

import httpx
from support.corpus import TINY, get_triples, make_corpus, make_sentence

from pa_labelstudio.projects.state import AnnotationSummary, LoopState, LoopStatus


def test_one_projects_training_or_damage_does_not_delay_another(
    deployment, project, owns_model_directory, tmp_path
):
    def check_project_is_served(annotated_count):
        """New annotations are counted, the pool is extended, and a new task is predicted."""
        project.import_tasks(make_corpus(6, ["owns"], seed=annotated_count), annotated=True)
        (task_id,) = project.import_tasks([make_sentence("Kelzan", "owns", "Fendor")])
        deployment.wait_until(
            lambda: (
                project.records.load_record(AnnotationSummary).annotated_count == annotated_count
            )
        )
        deployment.wait_until(lambda: project.call_api("GET", "predictions/", task=task_id))
        probe = make_sentence("Norvex", "owns", "Talmar")
        assert get_triples(project.suggest_for_new_task(probe)[1]) == get_triples(probe)

    # This training outlasts the test, so whatever happens below happens during it.
    config_path = tmp_path / "endless.json"
    config_path.write_text(json.dumps({**TINY, "epochs": 1_000_000}))
    other = deployment.create_project()
    other.import_tasks(make_corpus(10, ["owns"]), annotated=True)
    other.connect("--config", config_path)
    other.wait_for_state(LoopState.TRAINING)
    project.import_champion(owns_model_directory)
    project.connect()

    check_project_is_served(6)

    connection_path = other.records.directory / "connection.json"
    secrets = [deployment.login.token, other.records.load_connection().secret]
    connection_path.write_text(connection_path.read_text()[:-20])
    deployment.wait_until(lambda: f"{connection_path} is damaged" in deployment.read_output())

    check_project_is_served(12)

    project.wait_for_state(LoopState.QUEUED)
    assert other.records.load_record(LoopStatus).state == LoopState.TRAINING
    page = httpx.get(f"{deployment.url}/label-studio", timeout=60).text
    status = deployment.run_command("status").stdout
    assert all("is damaged" in text and "queued" in text for text in (page, status))
    for text in (page, status, deployment.read_output()):
        assert not any(secret in text for secret in secrets) and "Traceback" not in text

    # Disconnecting cancels the training, which frees the queue.
    deployment.run_command("disconnect", other.name, "--local")
    assert project.wait_for_training(12).version == 2
