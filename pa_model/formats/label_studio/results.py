"""The one conversion between documents and Label Studio's `result` lists."""

from collections.abc import Iterator
from typing import Literal

from pa_model.document import Document
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.label_studio.content import TaskContent
from pa_model.formats.notes import Notes
from pa_model.formats.records import Json, RecordSchema

SPAN_RESULT_TYPES = ("labels", "hypertextlabels", "paragraphlabels")
"""Each is also the key of the result's label list, and its control tag in lower case."""


class _RegionValue(RecordSchema):
    start: int
    end: int
    text: str | None = None
    labels: list[str] | None = None
    taxonomy: list[list[str]] | None = None


class _RegionResult(RecordSchema):
    id: str | None = None
    value: _RegionValue


class _RelationResult(RecordSchema):
    from_id: str
    to_id: str
    direction: Literal["right", "left", "bi"] | None = None
    labels: list[str] | None = None


def get_span_id(index: int) -> str:
    """Return the region id that `build_result` gives to the entity at `index`."""
    return f"e{index}"


def build_result(
    document: Document,
    from_name: str = "label",
    to_name: str = "text",
    content: TaskContent | None = None,
) -> list[Json]:
    """Return the `result` of an annotation or prediction.

    Args:
        document: Provides the entities and relations.
        from_name: The name of the `<Labels>` tag.
        to_name: The name of the `<Text>` tag.
        content: Converts the offsets. By default they are those of `<Text>`.
    """
    content = content or TaskContent(document.text)
    regions: list[Json] = [
        {
            "id": get_span_id(index),
            "from_name": from_name,
            "to_name": to_name,
            "type": "labels",
            "value": {
                **content.build_region(entity.start, entity.end),
                "text": document.text[entity.start : entity.end],
                "labels": [entity.label],
            },
            **({} if entity.score is None else {"score": entity.score}),
        }
        for index, entity in enumerate(document.entities)
    ]
    # The editor drops a second relation on the same ordered pair, so one result has all labels.
    labels_by_pair: dict[tuple[int, int], list[str]] = {}
    for relation in document.relations:
        labels = labels_by_pair.setdefault((relation.head, relation.tail), [])
        if relation.label is not None and relation.label not in labels:
            labels.append(relation.label)
    return regions + [
        {
            "from_id": get_span_id(head),
            "to_id": get_span_id(tail),
            "type": "relation",
            "direction": "right",
            "labels": labels,
        }
        for (head, tail), labels in labels_by_pair.items()
    ]


def parse_result(
    content: TaskContent,
    result: list[Json],
    notes: Notes,
    location: str,
    from_name: str | None = None,
) -> Document:
    """Return the document that `result` describes.

    Scores are dropped, because a submitted region keeps the score of its prediction.

    Args:
        content: What was annotated.
        result: The `result` of an annotation or prediction.
        notes: Receives repairs and omissions.
        location: Names the task in notes and errors.
        from_name: If given, only the spans of the control with this name are read.

    Raises:
        InputError: An item is malformed, or a span is outside `content`.
    """
    builder = DocumentBuilder(content.text, location, notes)
    regions: list[tuple[str | int, _RegionValue]] = []
    for index, item in enumerate(result):
        result_type, control = item.get("type"), item.get("from_name")
        if result_type == "relation":
            builder.relations += _convert_relation(_RelationResult.parse_fields(item, location))
        elif from_name is not None and control != from_name:
            continue
        elif is_span_result(item):
            region = _RegionResult.parse_fields(_locate_span(item, content, location), location)
            regions.append((region.id or index, region.value))
        else:
            detail = f"{result_type} {control!r}"
            notes.add_omission("result that is not a span or a relation", location, detail)
    builder.entities += _convert_regions(regions, notes, location)
    return builder.build_document()


def is_span_result(item: Json) -> bool:
    """Return whether a result item labels a span."""
    result_type, value = item.get("type"), item.get("value")
    has_position = isinstance(value, dict) and "start" in value
    return result_type in SPAN_RESULT_TYPES or (result_type == "taxonomy" and has_position)


def _locate_span(item: Json, content: TaskContent, location: str) -> Json:
    """Return a span's item as `<Labels>` saves it on `content.text`."""
    if not isinstance(item.get("value"), dict):
        return item
    value = content.locate_region(item["value"], location)
    if item["type"] in SPAN_RESULT_TYPES and item["type"] != "labels":
        value = value | {"labels": value.get(item["type"])}
    return item | {"value": value}


def _convert_regions(
    regions: list[tuple[str | int, _RegionValue]], notes: Notes, location: str
) -> Iterator[RawEntity]:
    """Yield an entity for each label. A region has one result for each control that describes it.

    `<Labels>` gives the entity type. `<Taxonomy>` does so only for a region without such a label.
    """
    with_labels = {key for key, value in regions if value.labels}
    with_taxonomy = {key for key, value in regions if value.taxonomy}
    for key, value in regions:
        labels: list[str | None] = list(value.labels or [])
        paths = ["/".join(path) for path in value.taxonomy or []]
        if key not in with_labels:
            labels += paths if key in with_taxonomy else [None]
        elif paths:
            notes.add_omission("taxonomy of a labeled span", location, ", ".join(paths))
        yield from (RawEntity(key, value.start, value.end, label, value.text) for label in labels)


def _convert_relation(relation: _RelationResult) -> Iterator[RawRelation]:
    for label in relation.labels or [""]:
        if relation.direction != "left":
            yield RawRelation(relation.from_id, relation.to_id, label)
        if relation.direction in ("left", "bi"):
            yield RawRelation(relation.to_id, relation.from_id, label)
