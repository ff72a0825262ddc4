"""What MLflow recorded about the training of a version."""

import json
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from pa_model.document import Document
from pa_platform.registry.errors import translate_mlflow_errors
from pa_platform.registry.version import Version


@dataclass(frozen=True)
class RunRecord:
    """Each field is empty if it was not recorded, as for a model that was trained elsewhere."""

    start_date: date | None = None
    training_documents: list[Document] = field(default_factory=list)
    scores: dict[str, Any] = field(default_factory=dict)
    """`Evaluation.as_dict` on the validation set."""


@translate_mlflow_errors()
def fetch_run_record(version: Version) -> RunRecord:
    """Return the record of `version`. Raises ServiceError if MLflow is unavailable."""
    if version.run_id is None:
        return RunRecord()
    start_time = version.tracking.client.get_run(version.run_id).info.start_time
    snapshot = _fetch_artifact(version, version.run_id, "data/train.jsonl")
    return RunRecord(
        datetime.fromtimestamp(start_time / 1000, UTC).date(),
        [Document.model_validate_json(line) for line in snapshot.splitlines()],
        json.loads(_fetch_artifact(version, version.run_id, "evaluation/scores.json") or b"{}"),
    )


def _fetch_artifact(version: Version, run_id: str, path: str) -> bytes:
    """Return the content of the artifact `path`, which is empty if there is none."""
    client = version.tracking.client
    if all(item.path != path for item in client.list_artifacts(run_id, path.partition("/")[0])):
        return b""
    with tempfile.TemporaryDirectory() as directory:
        return Path(client.download_artifacts(run_id, path, directory)).read_bytes()
