"""Adds documents to a connected project as tasks, split into passages. Safe to repeat."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, batched

from pa_labelstudio.client import ProjectClient
from pa_labelstudio.labeling_config import LabelingConfig, LabelKind, build_config, parse_config
from pa_labelstudio.projects.migration import hash_import_in_format_1
from pa_labelstudio.projects.state import ImportHistory
from pa_labelstudio.projects.store import Project, Signal
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.label_studio import Json
from pa_model.hashing import hash_annotation, hash_value
from pa_model.provenance import SOURCE_ID, SOURCE_ROW
from pa_model.text.passages import DEFAULT_MAX_PASSAGE_LENGTH, split_passages

logger = logging.getLogger(__name__)

TASKS_PER_REQUEST = 500


@dataclass
class ImportSummary:
    task_count: int = 0
    """The new tasks."""
    annotated_task_count: int = 0
    split_document_count: int = 0
    added_annotation_count: int = 0
    """The existing tasks that got their first annotation."""
    kept_annotation_count: int = 0
    """The existing tasks that kept their annotations, instead of getting the imported ones."""


def import_documents(
    project: Project, documents: list[Document], max_length: int | None = None
) -> ImportSummary:
    """Import what is new in `documents`. A task that has an annotation is left as it is.

    Args:
        project: A connected project. Its labeling config gets the labels that it lacks.
        documents: Annotated or not.
        max_length: Longer documents are split into passages. 0 splits none; None is the default.

    Raises:
        ArcloopError: The project is not connected, shows texts from URLs, or a request failed.
    """
    max_length = DEFAULT_MAX_PASSAGE_LENGTH if max_length is None else max_length
    connection, summary = project.load_connection(), ImportSummary()
    # Not the project's lock, which would stop its predictions during a long import.
    with project.workspace.get_lock(f"import-{project.name}"):
        history = project.recover_record(ImportHistory)
        documents = [document for document in documents if not _is_imported(document, history)]
        if not documents:
            return summary
        client = connection.create_client()
        config = _extend_config(client, connection.fetch_project(client).label_config, documents)
        existing = _ExistingTasks(client, config)
        passages = [
            passage
            for document in documents
            for passage in _split_document(document, max_length, existing, summary)
            if not _is_imported(passage, history)
        ]
        new_tasks = _build_new_tasks(passages, client, config, existing, summary)
        for batch in batched(new_tasks, TASKS_PER_REQUEST, strict=False):
            client.import_tasks(list(batch))
        hashes = history.document_hashes.union(map(_hash_import, documents + passages))
        project.save_record(history.model_copy(update={"document_hashes": hashes}))
    has_entities = any(passage.entities for passage in passages)
    project.send_signal(Signal.TRAINING_REQUESTED if has_entities else Signal.CHANGED)
    return summary


def describe_import(summary: ImportSummary) -> list[str]:
    """Return the lines that report an import."""
    lines = {
        "Split {:,} long documents into passages.": summary.split_document_count,
        "{:,} existing tasks got their annotations.": summary.added_annotation_count,
        "{:,} texts keep the annotations that they have in Label Studio.": (
            summary.kept_annotation_count
        ),
    }
    return [
        f"Imported {summary.task_count} tasks, {summary.annotated_task_count} of them annotated.",
        *(line.format(count) for line, count in lines.items() if count),
    ]


def build_data_config(documents: list[Document], base: str | None = None) -> str:
    """Return `base`, or a new labeling config, with the labels that `documents` use."""
    labels_by_pair = defaultdict(set)
    for index, document in enumerate(documents):
        for relation in document.relations:
            if relation.label is not None:
                labels_by_pair[index, relation.head, relation.tail].add(relation.label)
    entity_labels = (entity.label for document in documents for entity in document.entities)
    return build_config(entity_labels, labels_by_pair.values(), base)


class _ExistingTasks:
    def __init__(self, client: ProjectClient, config: LabelingConfig) -> None:
        self.by_text: dict[str, deque[Json]] = defaultdict(deque)
        self.texts_by_source: dict[str | None, list[str]] = defaultdict(list)
        for task in client.iterate_tasks(fields=("id", "data", "total_annotations")):
            try:
                text = client.read_text(task, config)
            except InputError:
                continue
            self.by_text[text].append(task)
            if source := _get_source_key(task["data"]):
                self.texts_by_source[source].append(text)


def _extend_config(
    client: ProjectClient, xml: str | None, documents: list[Document]
) -> LabelingConfig:
    config = parse_config(xml or "")
    if config.is_text_url:
        raise InputError(
            'the project shows texts from files (valueType="url"), so its tasks cannot hold '
            "texts. Add the files to its storage in Label Studio."
        )
    if (extended_xml := build_data_config(documents, xml)) == xml:
        return config
    client.update_project(label_config=extended_xml)
    extended = parse_config(extended_xml)
    added = [n for k in LabelKind for n in sorted(extended.list_labels(k) - config.list_labels(k))]
    change = f"added {', '.join(map(repr, added))}" if added else "allowed several labels on an arc"
    logger.info("The labeling config now fits the data: %s.", change)
    return extended


def _split_document(
    document: Document, max_length: int, existing: _ExistingTasks, summary: ImportSummary
) -> list[Document]:
    if not max_length or document.text in existing.by_text:
        return [document]
    source = _get_source_key(_build_meta(document))
    passages = split_passages(document, max_length, existing.texts_by_source.get(source, []))
    summary.split_document_count += len(passages) > 1
    return passages


def _build_new_tasks(
    passages: list[Document],
    client: ProjectClient,
    config: LabelingConfig,
    existing: _ExistingTasks,
    summary: ImportSummary,
) -> Iterator[Json]:
    """Yield a task for each new text, and annotate the existing tasks that have no annotation."""
    for passage in passages:
        value = config.object_tag.format_value(passage.text)
        content = config.object_tag.parse_content(value)
        matches = existing.by_text.get(content.text)
        task = matches.popleft() if matches else None
        if task:
            content = client.read_content(task, config)
        annotations = []
        if passage.annotated:
            result = config.build_result(_move_entities(passage, content.text), content)
            annotations.append({"result": result})
        if task is None:
            summary.task_count += 1
            summary.annotated_task_count += passage.annotated
            yield {"data": _build_data(passage, config.data_key, value), "annotations": annotations}
        elif annotations and task["total_annotations"]:
            summary.kept_annotation_count += 1
        elif annotations:
            summary.added_annotation_count += 1
            client.create_annotation(task["id"], annotations[0]["result"])


def _move_entities(document: Document, text: str) -> Document:
    """Return `document` with `text`, which differs from its own only in whitespace."""
    if text == document.text:
        return document
    counts = list(accumulate((not c.isspace() for c in document.text), initial=0))
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    entities = [
        entity.model_copy(update={"start": offsets[first], "end": offsets[last] + 1})
        for entity in document.entities
        for first, last in [(counts[entity.start], counts[entity.end] - 1)]
    ]
    return document.model_copy(update={"text": text, "entities": entities})


def _build_data(document: Document, data_key: str, value: object) -> Json:
    """The text comes first, because Label Studio orders its columns as the first task does."""
    outer_key, *inner_keys = data_key.split(".")
    for key in reversed(inner_keys):
        value = {key: value}
    return {outer_key: value} | _build_meta(document) | {outer_key: value}


def _build_meta(document: Document) -> Json:
    return ({} if document.id is None else {SOURCE_ID: document.id}) | document.meta


def _get_source_key(fields: Json) -> str | None:
    """Identify a document across imports. Its file's path depends on where the command runs."""
    key = (fields.get(SOURCE_ID), fields.get(SOURCE_ROW))
    return None if key == (None, None) else repr(key)


def _is_imported(document: Document, history: ImportHistory) -> bool:
    return _hash_import(document) in history.document_hashes or bool(
        history.format_1_hashes and hash_import_in_format_1(document) in history.format_1_hashes
    )


def _hash_import(document: Document) -> str:
    return hash_value([document.annotated, hash_annotation(document)])
