"""The project records of a workspace that release 0.1.0 wrote."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.release import RELEASE_DATA_PATH, unpack_release_workspace

from pa_labelstudio.labeling_config import parse_config
from pa_labelstudio.projects import migration
from pa_labelstudio.projects.state import ImportHistory, RetrainingHistory
from pa_labelstudio.projects.store import ProjectStore
from pa_model import read
from pa_model.errors import StorageError
from pa_model.formats.notes import Notes
from pa_platform.retraining.policy import count_changes, hash_annotations
from pa_platform.workspace import Workspace


@pytest.fixture
def project(tmp_path):
    return ProjectStore(Workspace(unpack_release_workspace(tmp_path / "home"))).get_project("news")


def read_annotations(project):
    path = project.workspace.root / "label-studio" / "label_studio.sqlite3"
    with closing(sqlite3.connect(path)) as database:
        ((xml,),) = database.execute("SELECT label_config FROM project")
        rows = database.execute(
            "SELECT task.id, data, result FROM task JOIN task_completion ON task_id = task.id"
        ).fetchall()
    return [
        parse_config(xml)
        .parse_result(json.loads(data)["text"], json.loads(result), Notes(), "task")
        .model_copy(update={"id": task_id})
        for task_id, data, result in rows
    ]


def test_the_connection_and_the_history_are_migrated_once(project):
    stored = json.loads((project.directory / "connection.json").read_text())

    connection = project.load_connection()

    assert connection.is_embedded and connection.is_confirmed
    for field in ("name", "url", "token", "secret", "uid", "project_id"):
        assert getattr(connection, field) == stored[field]
    assert connection.config.lstm_size == stored["config"]["lstm_size"]
    results = project.load_record(RetrainingHistory).results
    assert [(r.version, r.document_count) for r in results] == [(1, 40), (2, 52), (3, 64)]
    contents = {path.name: path.read_text() for path in project.directory.glob("*.json")}
    assert contents.keys() == {"connection.json", "retraining-history.json", "import-history.json"}
    assert project.load_connection() == connection
    assert contents == {path.name: path.read_text() for path in project.directory.glob("*.json")}


def test_only_annotations_that_changed_since_the_release_count_as_changes(project):
    project.load_connection()
    stored_hashes = project.load_record(RetrainingHistory).annotation_hashes
    edited, *others = read_annotations(project)
    documents = [edited.model_copy(update={"relations": []}), *others]

    hashes = migration.convert_annotation_hashes(stored_hashes, documents)

    assert len(documents) == 64 and count_changes(hashes, hash_annotations(documents)) == 1


def test_documents_that_the_release_imported_are_recognized(project):
    project.load_connection()
    hashes = set(map(migration.hash_import_in_format_1, read(RELEASE_DATA_PATH, unlabelled=True)))
    assert len(hashes) == 52 and hashes == project.load_record(ImportHistory).format_1_hashes


def test_an_interrupted_migration_is_repeated(project, monkeypatch):
    write_record = migration.write_record

    def fail_at_connection(path, record):
        if path.name == "connection.json":
            raise StorageError("the disk is full")
        write_record(path, record)

    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(migration, "write_record", fail_at_connection)
        project.load_connection()

    assert project.load_connection().is_embedded
    assert len(project.load_record(RetrainingHistory).results) == 3


def test_a_damaged_history_is_kept_and_the_project_opens(project):
    (project.directory / "training.json").write_text('{"learnt": {')
    assert project.load_connection().name == "news"
    assert (project.directory / "training.json").exists()
