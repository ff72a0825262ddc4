"""A parsed labeling config, which converts between documents and a project's results."""

import json
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Self

from pa_model.document import Document, Entity
from pa_model.errors import InputError
from pa_model.formats.label_studio import (
    SPAN_RESULT_TYPES,
    Json,
    ObjectTag,
    ObjectType,
    TaskContent,
    build_result,
    is_span_result,
    parse_result,
)
from pa_model.formats.notes import Notes


class LabelKind(StrEnum):
    ENTITY = "entity"
    RELATION = "relation"


class Label(NamedTuple):
    kind: LabelKind
    name: str


@dataclass(frozen=True)
class LabelTag:
    """A `<Label>` or `<Relation>` tag."""

    name: str
    """The label in documents: the tag's value without surrounding whitespace."""
    stored_name: str
    """The label in results: the tag's alias, or else its exact value."""
    control: str = ""
    """The name of the enclosing `<Labels>` tag."""
    result_type: str = "labels"
    """That tag in lower case: the `type` of its results, and the key of their label list."""
    hint: str | None = None


@dataclass(frozen=True)
class LabelingConfig:
    text_name: str
    data_key: str
    is_text_url: bool
    tags: dict[Label, LabelTag]
    """Each tag under its name and under its alias."""
    object_tag: ObjectTag = field(default_factory=ObjectTag)

    def list_labels(self, kind: LabelKind) -> set[str]:
        return {tag.name for label, tag in self.tags.items() if label.kind == kind}

    def add_former_names(self, renamed_labels: dict[Label, str]) -> Self:
        """Return a config in which each key of `renamed_labels` resolves to its new name's tag."""
        former_tags = {
            old: tag
            for old, new_name in renamed_labels.items()
            if (tag := self.tags.get(Label(old.kind, new_name)))
        }
        return replace(self, tags=self.tags | former_tags)

    def get_text_field(self, task: Json) -> str | None:
        """Return the task's text, HTML, paragraphs as JSON, or their URL. None if it has none."""
        value = task.get("data") or {}
        for key in [self.data_key] if self.data_key in value else self.data_key.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, list) and self.object_tag.type == ObjectType.PARAGRAPHS:
            return json.dumps(value)
        return str(value) if isinstance(value, str | int | float) else None

    def require_text_field(self, task: Json) -> str:
        """Return the value of `get_text_field`. Raises `InputError` if it is None."""
        if (value := self.get_text_field(task)) is None:
            raise InputError(f"it has no text in the field {self.data_key!r}")
        return value

    def parse_content(self, value: str) -> TaskContent:
        """Return the content of `get_text_field`'s value, or of the file at that URL.

        Raises:
            InputError: The config's object tag cannot show `value`.
        """
        return self.object_tag.parse_content(value)

    def build_result(self, document: Document, content: TaskContent | None = None) -> list[Json]:
        """Return `document` as a result for this project's editor, without unknown labels.

        Args:
            document: Has the text of `content`.
            content: The task's content. Only a `<Text>` project can omit it.
        """
        content = self._require_content(content or document.text)
        result = build_result(self.resolve_labels(document), "", self.text_name, content)
        for item in result:
            if item["type"] == "labels":
                (tag,) = (
                    self.tags[Label(LabelKind.ENTITY, n)] for n in item["value"].pop("labels")
                )
                item |= {"from_name": tag.control, "type": tag.result_type}
                item["value"][tag.result_type] = [tag.stored_name]
            else:
                labels = (Label(LabelKind.RELATION, name) for name in item["labels"])
                item["labels"] = [self.tags[label].stored_name for label in labels]
        return result

    def parse_result(
        self, content: TaskContent | str, result: list[Json], notes: Notes, location: str
    ) -> Document:
        """Return the document of an annotation or prediction, without unknown labels.

        Args:
            content: The task's content. Only a `<Text>` project can pass its text instead.
            result: The record's `result`.
            notes: Receives repairs and omissions.
            location: Names the task in notes and errors.

        Raises:
            InputError: `result` is malformed.
        """
        items = [
            item
            for item in result
            if item.get("type") == "relation" or (self._is_on_text(item) and is_span_result(item))
        ]
        content = self._require_content(content)
        return self.resolve_labels(parse_result(content, items, notes, location))

    def get_label_list(self, item: Json) -> tuple[LabelKind, list[str]]:
        """Return the kind of a result item and its own, mutable list of stored label names."""
        if item.get("type") == "relation":
            kind, names = LabelKind.RELATION, item.get("labels")
        else:
            value = item.get("value")
            is_span = item.get("type") in SPAN_RESULT_TYPES and self._is_on_text(item)
            kind = LabelKind.ENTITY
            names = value.get(item["type"]) if is_span and isinstance(value, dict) else None
        is_valid = isinstance(names, list) and all(isinstance(name, str) for name in names)
        return kind, names if names and is_valid else []

    def find_unknown_labels(self, result: list[Json]) -> set[Label]:
        """Return the labels in `result` that this config does not define."""
        labels = {
            Label(kind, name.strip())
            for kind, names in map(self.get_label_list, result)
            for name in names
        }
        return {label for label in labels if label.name and label not in self.tags}

    def resolve_labels(self, document: Document) -> Document:
        """Resolve aliases and former names. Drop unknown labels, and their relations."""
        entities: dict[tuple[int, int, str], tuple[int, Entity]] = {}
        new_indices = {}
        for index, entity in enumerate(document.entities):
            if tag := self.tags.get(Label(LabelKind.ENTITY, entity.label)):
                # Two labels of one span can resolve to the same tag.
                entry = (len(entities), entity.model_copy(update={"label": tag.name}))
                key = (entity.start, entity.end, tag.name)
                new_indices[index] = entities.setdefault(key, entry)[0]
        relations = {}
        for relation in document.relations:
            tag = self.tags.get(Label(LabelKind.RELATION, relation.label or ""))
            head, tail = new_indices.get(relation.head), new_indices.get(relation.tail)
            if head is not None and tail is not None and (tag or relation.label is None):
                update = {"head": head, "tail": tail, "label": tag.name if tag else None}
                relations[*update.values()] = relation.model_copy(update=update)
        return document.model_copy(
            update={
                "entities": [entity for _, entity in entities.values()],
                "relations": list(relations.values()),
            }
        )

    def _is_on_text(self, item: Json) -> bool:
        return bool(item.get("to_name", self.text_name) == self.text_name)

    def _require_content(self, content: TaskContent | str) -> TaskContent:
        if isinstance(content, TaskContent):
            return content
        if self.object_tag.type != ObjectType.TEXT:
            raise TypeError(f"the offsets of <{self.object_tag.type}> need the task's content")
        return TaskContent(content)
