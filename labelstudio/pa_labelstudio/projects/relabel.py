"""Renames a label in a project's config, annotations, drafts and predictions."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pa_labelstudio.client import ProjectClient, RecordKind
from pa_labelstudio.labeling_config import (
    Label,
    LabelingConfig,
    LabelKind,
    parse_config,
    rename_config_label,
)
from pa_labelstudio.projects.connection import LabelRename
from pa_labelstudio.projects.label_mapping import rename_in_label_set
from pa_labelstudio.projects.store import Project, Signal
from pa_model.atomic import write_atomically
from pa_model.errors import InputError
from pa_model.formats.label_studio import Json
from pa_model.models.manifest import read_manifest
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RelabelResult:
    counts: Counter[RecordKind]
    """The number of changed records of each kind."""
    backup_directory: Path


@dataclass(frozen=True)
class _ResultRewriter:
    config: LabelingConfig
    new_names: dict[Label, str]
    """The new stored name, by each old stored name."""

    def rewrite_result(self, result: list[Json] | None) -> list[Json] | None:
        """Return a copy of `result` with the new names, or None if it has no old name."""
        rewritten = deepcopy(result or [])
        for kind, names in map(self.config.get_label_list, rewritten):
            if any(Label(kind, name.strip()) in self.new_names for name in names):
                renamed = (self.new_names.get(Label(kind, name.strip()), name) for name in names)
                names[:] = dict.fromkeys(renamed)
        return None if rewritten == (result or []) else rewritten


def relabel_project(
    project: Project, registry: Registry, old_name: str, new_name: str
) -> RelabelResult:
    """Rename an entity or relation label, after saving a backup. Safe to repeat.

    If the labeling config still defines `old_name`, its tag is renamed, or removed if `new_name`
    has one too. Older model versions then suggest `new_name` where they predict `old_name`.

    Raises:
        ArcloopError: Nothing uses `old_name`, the config defines neither name, the backup cannot
            be written, or a request failed.
    """
    old_name, new_name = old_name.strip(), new_name.strip()
    if not old_name or not new_name or old_name == new_name:
        raise InputError("OLD and NEW must be two different, non-empty labels.")
    with project.require_connected().get_lock():
        connection = project.require_running_label_studio()
        client = connection.create_client()
        old_xml = new_xml = connection.fetch_project(client).label_config or ""
        old_config = parse_config(old_xml)
        old_labels = _find_old_labels(old_config, old_name, new_name)
        for label in old_labels:
            new_xml = rename_config_label(new_xml, label, new_name)
        rewriter = _build_rewriter(old_config, parse_config(new_xml), old_labels, new_name)
        tasks = list(_find_affected_tasks(client, rewriter))
        if not tasks and new_xml == old_xml and not _is_model_label(registry, project, old_name):
            raise InputError(
                f"no annotation, draft, prediction or model has the label {old_name!r}."
            )

        backup_directory = _write_backup(project, old_xml, tasks)
        logger.info("Saved a backup of %d tasks in %s", len(tasks), str(backup_directory))
        last_version = max((v.number for v in registry.list_versions(project.name)), default=0)
        renames = [
            LabelRename(old=label, new_name=new_name, last_version=last_version)
            for label in old_labels
        ]
        labels = connection.labels and rename_in_label_set(connection.labels, old_labels, new_name)
        update = {"renames": (*connection.renames, *renames), "labels": labels}
        project.save_connection(connection.model_copy(update=update))
        if new_xml != old_xml:
            client.update_project(label_config=new_xml)
            logger.info("Replaced %r by %r in the labeling config", old_name, new_name)
        counts = Counter(kind for task in tasks for kind in _rewrite_task(client, rewriter, task))
    project.send_signal(Signal.CHANGED)
    return RelabelResult(counts, backup_directory)


def ignore_label(project: Project, name: str) -> None:
    """Let retraining continue without a label that was removed from the config on purpose.

    Raises:
        ArcloopError: The project is not connected.
    """
    with project.require_connected().get_lock():
        connection = project.load_connection()
        update = {"ignored_labels": connection.ignored_labels | {name.strip()}}
        project.save_connection(connection.model_copy(update=update))
    project.send_signal(Signal.CHANGED)


def _find_old_labels(config: LabelingConfig, old_name: str, new_name: str) -> list[Label]:
    """Return the label to rename. One name can be both an entity and a relation label."""
    new_kinds = {kind for kind in LabelKind if new_name in config.list_labels(kind)}
    old_kinds = {kind for kind in LabelKind if old_name in config.list_labels(kind)}
    if not new_kinds and not old_kinds:
        names = sorted({tag.name for tag in config.tags.values()})
        raise InputError(
            f"the labeling config defines neither {old_name!r} nor {new_name!r}. It has {names!r}."
        )
    return [Label(kind, old_name) for kind in sorted(new_kinds or old_kinds)]


def _build_rewriter(
    old_config: LabelingConfig, new_config: LabelingConfig, old_labels: list[Label], new_name: str
) -> _ResultRewriter:
    new_names = {}
    for label in old_labels:
        new_names[label] = new_config.tags[Label(label.kind, new_name)].stored_name
        if tag := old_config.tags.get(label):
            new_names[Label(label.kind, tag.stored_name.strip())] = new_names[label]
    return _ResultRewriter(new_config, new_names)


def _find_affected_tasks(client: ProjectClient, rewriter: _ResultRewriter) -> Iterator[Json]:
    for task in client.iterate_tasks():
        task["drafts"] = client.list_drafts(task["id"]) if task.get("draft_exists", True) else []
        if any(
            rewriter.rewrite_result(record["result"])
            for kind in RecordKind
            for record in task[kind]
        ):
            yield task


def _is_model_label(registry: Registry, project: Project, name: str) -> bool:
    """A label with an alias can be renamed without a change to any stored result."""
    champion = registry.find_version(ModelReference(project.name))
    if champion is None:
        return False
    manifest = read_manifest(champion.get_directory())
    return name in (*manifest.entity_labels, *manifest.relation_labels)


def _write_backup(project: Project, label_config: str, tasks: list[Json]) -> Path:
    timestamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    directory = project.workspace.ensure_directory("backups") / f"{project.name}-{timestamp}"
    with write_atomically(directory) as temporary_directory:
        temporary_directory.mkdir(mode=0o700)
        (temporary_directory / "labeling-config.xml").write_text(label_config, "utf-8")
        (temporary_directory / "tasks.json").write_text(json.dumps(tasks))
    return directory


def _rewrite_task(
    client: ProjectClient, rewriter: _ResultRewriter, task: Json
) -> Iterator[RecordKind]:
    """Update the task's records that have an old name, and yield the kind of each."""
    for kind in RecordKind:
        updated_annotators = []
        for record in sorted(task[kind], key=lambda record: record.get("updated_at") or ""):
            # An annotator's latest annotation breaks ties, so it must remain the latest.
            must_stay_latest = record.get("completed_by") in updated_annotators
            if rewriter.rewrite_result(record["result"]) or must_stay_latest:
                # An annotator may have changed the record since the tasks were listed.
                current = client.get_result(kind, record["id"])
                rewritten = rewriter.rewrite_result(current)
                client.update_result(kind, record["id"], rewritten or current)
                if kind == RecordKind.ANNOTATION:
                    updated_annotators.append(record["completed_by"])
                if rewritten:
                    yield kind
