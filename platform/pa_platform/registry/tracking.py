"""The connection to MLflow: the user's server, or a SQLite store in the workspace."""

import logging
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from pa_platform.environment import configure_environment
from pa_platform.registry.errors import make_damaged_database_error, translate_mlflow_errors
from pa_platform.settings import Settings

# The (table, column) pairs in which MLflow stores absolute artifact URIs.
_ARTIFACT_URI_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


class Tracking:
    """An MLflow client, and the location of its artifacts.

    Raises:
        ServiceError: The MLflow server is unavailable.
        StorageError: The workspace's store is damaged or cannot be created.
    """

    def __init__(self, settings: Settings) -> None:
        configure_environment()
        from mlflow import MlflowClient

        # Failures are raised, and MLflow would also log each with a traceback.
        logging.getLogger("mlflow").setLevel(logging.CRITICAL)
        self.settings, self.workspace = settings, settings.workspace
        self.artifact_root: str | None = None
        with translate_mlflow_errors():
            if settings.tracking_uri:
                self.uri = settings.tracking_uri
            else:
                directory = self.workspace.ensure_directory("mlflow")
                self.artifact_root = (directory / "artifacts").as_uri()
                self.uri = _get_sqlite_uri(directory / "mlflow.db")
                with self.workspace.get_lock("mlflow"):
                    _prepare_store(directory / "mlflow.db", self.artifact_root)
            self.client: MlflowClient = MlflowClient(self.uri, registry_uri=self.uri)
            self.client.search_experiments(max_results=1)

    @translate_mlflow_errors()
    def ensure_experiment(self, name: str) -> str:
        """Return the id of the experiment `name`, creating or restoring it if necessary."""
        with self.workspace.get_lock("mlflow"):
            if experiment := self.client.get_experiment_by_name(name):
                if experiment.lifecycle_stage == "deleted":
                    self.client.restore_experiment(experiment.experiment_id)
                return str(experiment.experiment_id)
            return self.client.create_experiment(name, artifact_location=self.artifact_root)


def _get_sqlite_uri(database: Path) -> str:
    return f"sqlite:///{database}"


def _prepare_store(database: Path, artifact_root: str) -> None:
    """Create the store atomically, and update its artifact URIs if the workspace has moved."""
    if not database.exists():
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        temporary_path = database.with_name(f"new-{os.getpid()}.db")
        SqlAlchemyStore(_get_sqlite_uri(temporary_path), artifact_root).engine.dispose()
        temporary_path.replace(database)
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        # SQLite opens a file that was truncated to zero bytes as a valid, empty database.
        if not connection.execute("PRAGMA table_info(experiments)").fetchone():
            raise make_damaged_database_error("it has no experiments table")
        (default_location,) = connection.execute(
            "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        ).fetchone()
        recorded_root = default_location.removesuffix("/0")
        if recorded_root != artifact_root:
            for table, column in _ARTIFACT_URI_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                    (recorded_root, artifact_root),
                )
