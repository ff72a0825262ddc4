"""The record that links a Label Studio project with a registered model."""

import secrets
from collections.abc import Container
from typing import NamedTuple

import httpx
from pydantic import BaseModel, ConfigDict, Field

from pa_labelstudio.backend_client import BackendClient
from pa_labelstudio.client import ProjectClient, ProjectInfo
from pa_labelstudio.labeling_config import Label, LabelingConfig
from pa_labelstudio.projects.records import StoredRecord
from pa_model.config import TrainConfig
from pa_model.errors import ServiceError
from pa_model.labels import LabelSet

_LOCALHOST_NAMES = ("127.0.0.1", "::1")


class LabelRename(BaseModel):
    model_config = ConfigDict(frozen=True)

    old: Label
    new_name: str
    last_version: int
    """The newest model version at the time of the rename."""
    only_version: int | None = None
    """Set by `connect --map`, whose mapping applies to one version only."""


class Overlap(NamedTuple):
    """How many annotators the label stream gives a task to, and for which share of the tasks."""

    annotator_count: int
    task_percentage: int


class Connection(StoredRecord):
    """Change it only while holding the project's lock."""

    FILE_NAME = "connection.json"

    name: str
    """The name of the registered model."""
    title: str
    url: str
    token: str = Field(repr=False)
    project_id: int
    uid: str
    backend_url: str
    """The URL at which Label Studio reaches arcloop."""
    secret: str = Field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    """Label Studio's credential for the backend, valid for this project only."""
    is_embedded: bool = False
    """Whether the server is that of `arcloop up`, whose port may change between runs."""
    is_confirmed: bool = True
    """False until the first `connect` has succeeded. The controller waits for it."""
    config: TrainConfig = Field(default_factory=TrainConfig)
    labels: LabelSet | None = None
    """The label file. Without one, the teacher's labels come from the labeling config."""

    original_sampling: str | None = None
    """The task order that arcloop replaced, which `disconnect` restores."""
    original_model_version: str | None = None
    """The selected version that arcloop replaced. None until it has selected its own."""
    overlap: Overlap | None = None
    """What `connect --overlap` set in place of `original_overlap`."""
    original_overlap: Overlap | None = None

    renames: tuple[LabelRename, ...] = ()
    ignored_labels: frozenset[str] = frozenset()
    """Labels that were removed from the config on purpose, and so do not hold retraining."""

    def create_client(self) -> ProjectClient:
        return ProjectClient(self.url, self.token, self.project_id)

    def create_backend_client(self, server_url: str) -> BackendClient:
        return BackendClient(server_url, self.uid, self.secret)

    def get_project_url(self, viewer_host: str | None = None) -> str:
        """Return the URL of the task table. An embedded Label Studio is on `viewer_host`."""
        url = httpx.URL(self.url)
        if self.is_embedded and viewer_host:
            url = url.copy_with(host=viewer_host)
        return f"{url}/projects/{self.project_id}/data"

    def get_task_url(self, task_id: int | str, viewer_host: str | None = None) -> str:
        return f"{self.get_project_url(viewer_host)}?task={task_id}"

    def is_same_server(self, url: str) -> bool:
        return _normalize_url(self.url) == _normalize_url(url)

    def is_same_project(self, url: str, uid: str) -> bool:
        return self.uid == uid and self.is_same_server(url)

    def is_own_version(self, model_version: str | None) -> bool:
        """Return whether `model_version` names a version of this project's model."""
        name, _, number = (model_version or "").rpartition("/")
        return name == self.name and number.isdecimal()

    def fetch_project(self, client: ProjectClient) -> ProjectInfo:
        """Return the project, after checking that its id has not passed to another one.

        Raises:
            ServiceError: The request failed, or the project is another one.
        """
        project = client.get_project()
        if project.uid != self.uid:
            raise ServiceError(
                f"project {project.id} at {self.url} is not the one that was connected: its "
                "creation time differs. Connect it under a new --name."
            )
        return project

    def get_renamed_labels(self, version: str, config: LabelingConfig) -> dict[Label, str]:
        """Return the current name of each label that a model version may know by an older one.

        Args:
            version: The model version, as `name/number`.
            config: The current labeling config.
        """
        return _chain_renames(self.renames, int(version.rpartition("/")[2]), config.tags)

    def get_symmetric_labels(self) -> set[str]:
        """Return the configured symmetric labels, under their old and their current names."""
        relations = self.labels.relations if self.labels else {}
        labels = {*self.config.symmetric, *(n for n, r in relations.items() if r.symmetric)}
        for rename in self.renames:
            if rename.old.name in labels:
                labels.add(rename.new_name)
        return labels


def _chain_renames(
    renames: tuple[LabelRename, ...], version_number: int, current_labels: Container[Label]
) -> dict[Label, str]:
    names: dict[Label, str] = {}
    for rename in renames:
        if rename.only_version not in (None, version_number):
            continue
        # To a later version, an old name that the config defines again is a label of its own.
        if version_number <= rename.last_version or rename.old not in current_labels:
            for label, name in names.items():
                if Label(label.kind, name) == rename.old:
                    names[label] = rename.new_name
            names.setdefault(rename.old, rename.new_name)
    return {label: name for label, name in names.items() if name != label.name}


def _normalize_url(url: str) -> httpx.URL:
    parsed = httpx.URL(url)
    return parsed.copy_with(host="localhost") if parsed.host in _LOCALHOST_NAMES else parsed
