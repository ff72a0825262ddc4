"""The last stage of prediction: tables to documents."""

from typing import Any

import numpy as np
from pydantic import TypeAdapter

from pa_model.document import Document
from pa_model.inference.tables import GroupPrediction
from pa_model.schema import Schema
from pa_model.text.examples import UNTYPED_RELATION

# One validation call for a whole group is much faster than one constructor call for each item.
_DOCUMENTS = TypeAdapter(list[Document])


def build_documents(prediction: GroupPrediction, schema: Schema) -> list[Document]:
    """Return one document for each document of the group, with its `id` and `meta`."""
    group, relations = prediction.group, prediction.relations
    records: list[dict[str, Any]] = [
        {
            "id": document.id,
            "text": document.text,
            "entities": _copy_entities(document) if has_given_entities else [],
            "relations": [],
            "uncertainty": uncertainty,
            "meta": document.meta,
        }
        for document, has_given_entities, uncertainty in zip(
            group.documents,
            group.has_given_entities.tolist(),
            prediction.uncertainties.tolist(),
            strict=True,
        )
    ]
    owners = prediction.entities.owners
    entities = prediction.entities[~group.has_given_entities[owners]]
    entity_labels = [None, *schema.entity_labels]
    for owner, start, end, type_id, score in _zip_columns(
        entities.owners,
        group.character_starts[entities.starts],
        group.character_ends[entities.ends - 1],
        entities.labels,
        entities.scores,
    ):
        label, text = entity_labels[type_id], records[owner]["text"][start:end]
        records[owner]["entities"].append(
            {"start": start, "end": end, "label": label, "text": text, "score": score}
        )

    relation_labels = [None if n == UNTYPED_RELATION else n for n in schema.relation_labels]
    offsets = np.searchsorted(owners, owners[relations.heads])
    for owner, head, tail, label_id, score in _zip_columns(
        owners[relations.heads],
        relations.heads - offsets,
        relations.tails - offsets,
        relations.labels,
        relations.scores,
    ):
        records[owner]["relations"].append(
            {"head": head, "tail": tail, "label": relation_labels[label_id], "score": score}
        )
    return _DOCUMENTS.validate_python(records)


def _copy_entities(document: Document) -> list[dict[str, Any]]:
    return [
        {"start": e.start, "end": e.end, "label": e.label, "text": document.text[e.start : e.end]}
        for e in document.entities
    ]


def _zip_columns(*columns: np.ndarray) -> "zip[tuple[Any, ...]]":
    return zip(*(column.tolist() for column in columns), strict=True)
