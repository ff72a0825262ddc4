"""Finds a version's MLflow run and its evaluation report."""

import tempfile
from pathlib import Path

import httpx

from pa_labelstudio.instance import Instance
from pa_platform.registry.errors import translate_mlflow_errors
from pa_platform.registry.version import Version

_REPORT_DIRECTORY = "evaluation"
_REPORT_PATH = f"{_REPORT_DIRECTORY}/report.html"


@translate_mlflow_errors()
def find_run_url(version: Version, instance: Instance | None) -> str | None:
    """Return the run's page in the MLflow UI, or None if there is no run or no UI."""
    base_url = instance.mlflow_url if instance else None
    if version.tracking.uri.startswith(("http://", "https://")):
        base_url = str(httpx.URL(version.tracking.uri).copy_with(userinfo=b""))
    if not base_url or not version.run_id:
        return None
    experiment_id = version.tracking.client.get_run(version.run_id).info.experiment_id
    return f"{base_url.rstrip('/')}/#/experiments/{experiment_id}/runs/{version.run_id}"


@translate_mlflow_errors()
def has_report(version: Version) -> bool:
    """A version has a report if there were held-out documents to evaluate it on."""
    client = version.tracking.client
    artifacts = client.list_artifacts(version.run_id, _REPORT_DIRECTORY) if version.run_id else []
    return any(artifact.path == _REPORT_PATH for artifact in artifacts)


@translate_mlflow_errors()
def read_report(version: Version) -> bytes:
    """Return the HTML of a version for which `has_report` is true."""
    assert version.run_id is not None
    with tempfile.TemporaryDirectory() as directory:
        path = version.tracking.client.download_artifacts(version.run_id, _REPORT_PATH, directory)
        return Path(path).read_bytes()
