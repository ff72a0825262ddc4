"""Interactive mode: returns the relations of a span that an annotator has just drawn.

The editor goes blank if a response repeats a span, refers to a deleted one, or attaches a
relation to one that was drawn by hand since the page loaded. It sends only the spans that have
the new span's label. So the other spans come from the draft that it saves next, and the relations
of a hand-drawn span attach to a duplicate of it, which every reader merges with the original.
"""

import asyncio
import time

from pa_labelstudio.client import ProjectClient
from pa_labelstudio.labeling_config import LabelingConfig, LabelKind
from pa_labelstudio.suggestions import filter_suggestions
from pa_model.document import Document, Entity
from pa_model.formats.label_studio import SPAN_RESULT_TYPES, Json, TaskContent, get_span_id
from pa_model.formats.notes import Notes
from pa_serve.batching import extract_documents
from pa_serve.model_cache import LoadedModel

DRAFT_TIMEOUT_SECONDS = 8
"""The editor saves a draft within five seconds of a change."""
_POLL_SECONDS = 0.3
_DUPLICATE_SUFFIX = "-twin"


async def predict_relations_of_new_spans(
    task: Json,
    content: TaskContent,
    sent_spans: list[Json],
    config: LabelingConfig,
    model: LoadedModel,
    client: ProjectClient | None,
) -> list[Json]:
    """Return the result items to add to the editor.

    Raises:
        ArcloopError: A span is malformed, or the drafts cannot be read.
    """
    saved = _get_last_saved_result(task)
    saved_ids = _collect_ids(saved)
    new_ids = {i for i in _collect_ids(sent_spans) - saved_ids if not i.endswith(_DUPLICATE_SUFFIX)}
    if not new_ids:
        return []
    current = sent_spans
    if client:
        # Without a draft there is no open editor: the caller is a program, or has moved on.
        current = await _wait_for_draft(client, task["id"], new_ids) or saved + sent_spans
    spans = _group_spans_by_entity(current, content, config)
    entities = _convert_to_model_labels(list(spans), config, model)
    (predicted,) = await extract_documents(model, [Document(text=content.text, entities=entities)])

    groups = {get_span_id(index): items for index, items in enumerate(spans.values())}
    new_keys = {key for key, items in groups.items() if not _collect_ids(items) & saved_ids}
    targets = {key: _get_attachable_span(items) for key, items in groups.items()}
    relations = [
        {**item, "from_id": targets[item["from_id"]]["id"], "to_id": targets[item["to_id"]]["id"]}
        for item in config.build_result(filter_suggestions(predicted), content)
        # The annotator has already seen, or deleted, a relation between two older spans.
        if item["type"] == "relation" and new_keys & {item["from_id"], item["to_id"]}
    ]
    used_ids = {relation[end] for relation in relations for end in ("from_id", "to_id")}
    duplicate_ids = used_ids - _collect_ids(current)
    return [span for span in targets.values() if span["id"] in duplicate_ids] + relations


async def _wait_for_draft(
    client: ProjectClient, task_id: int, span_ids: set[str]
) -> list[Json] | None:
    """Return the result of the first draft that has `span_ids`, or None after the timeout."""
    deadline = time.monotonic() + DRAFT_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        for draft in await asyncio.to_thread(client.list_drafts, task_id):
            if span_ids <= _collect_ids(draft["result"]):
                return list(draft["result"])
    return None


def _get_last_saved_result(task: Json) -> list[Json]:
    for kind in ("drafts", "annotations", "predictions"):
        if records := task.get(kind):
            return list(max(records, key=lambda record: record.get("id", 0)).get("result") or [])
    return []


def _group_spans_by_entity(
    result: list[Json], content: TaskContent, config: LabelingConfig
) -> dict[Entity, list[Json]]:
    spans: dict[Entity, list[Json]] = {}
    for item in result:
        if item.get("type") in SPAN_RESULT_TYPES and "id" in item:
            for entity in config.parse_result(content, [item], Notes(), "the editor").entities[:1]:
                spans.setdefault(entity, []).append(item)
    return spans


def _convert_to_model_labels(
    entities: list[Entity], config: LabelingConfig, model: LoadedModel
) -> list[Entity]:
    """A version that was trained before a renaming knows the label by its old name."""
    model_labels = {
        tag.name: label.name
        for label, tag in config.tags.items()
        if label.kind == LabelKind.ENTITY and label.name in model.model.entity_labels
    }
    return [e.model_copy(update={"label": model_labels.get(e.label, e.label)}) for e in entities]


def _get_attachable_span(spans: list[Json]) -> Json:
    for span in spans:
        if span.get("origin") != "manual" or span["id"].endswith(_DUPLICATE_SUFFIX):
            return span
    return {**spans[0], "id": spans[0]["id"] + _DUPLICATE_SUFFIX}


def _collect_ids(result: list[Json]) -> set[str]:
    return {item["id"] for item in result if "id" in item}
