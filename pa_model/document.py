"""The one document type, used by readers, models, the scorer and the HTTP API."""

from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

UNTYPED_ENTITY = "ENTITY"
"""The label of entities in data that has no entity types."""


def _is_none(value: object) -> bool:
    return value is None


def _is_empty(value: object) -> bool:
    return not value


class Entity(BaseModel):
    """A labeled span. Offsets are code points into the unmodified text, end exclusive."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    start: int
    end: int
    label: str = Field(min_length=1)
    text: str | None = Field(default=None, exclude_if=_is_none)
    score: float | None = Field(default=None, exclude_if=_is_none)


class Relation(BaseModel):
    """A directed relation. `head` and `tail` index the entities; `label` is null if unlabeled."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    head: int
    tail: int
    label: str | None
    score: float | None = Field(default=None, exclude_if=_is_none)


class Triple(BaseModel):
    """A relation between two strings, without offsets."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    head: str
    tail: str
    label: str | None

    def __str__(self) -> str:
        return f"{self.head!r} {self.label} {self.tail!r}"


class Document(BaseModel):
    """A text with its entities and relations, whether gold or predicted.

    An empty `entities` or `relations` list means that there are none, and an absent field that
    they were not annotated. Serialization preserves the difference.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str | int | None = Field(default=None, exclude_if=_is_none)
    text: str
    entities: list[Entity] = Field(default_factory=list)
    relations: list[Relation] = Field(default_factory=list)
    unplaced: list[Triple] = Field(default_factory=list, exclude_if=_is_empty)
    """Gold relations that a reader could not align with the text. Scoring counts them."""
    disputed_entities: list[Entity] = Field(default_factory=list, exclude_if=_is_empty)
    """Entities on which annotators are tied. They are neither positives nor negatives."""
    disputed_relations: list[Relation] = Field(default_factory=list, exclude_if=_is_empty)
    """Relations between `entities` on which annotators are tied. They count neither way."""
    uncertainty: float | None = Field(default=None, exclude_if=_is_none)
    meta: dict[str, Any] = Field(default_factory=dict, exclude_if=_is_empty)
    """The user's own fields, carried through unchanged."""

    @property
    def annotated(self) -> bool:
        """Whether entities were given, even as an empty list."""
        return "entities" in self.model_fields_set or bool(self.entities)

    @property
    def has_relation_annotations(self) -> bool:
        """Whether relations were given. Without the field, no pair is a negative example."""
        return "relations" in self.model_fields_set or bool(self.relations or self.unplaced)

    def to_json(self) -> str:
        """Return one line of arcloop's JSON Lines."""
        return self.model_dump_json()

    # No return annotation: with one, pydantic replaces the fields in the JSON Schema by that type.
    @model_serializer(mode="wrap")
    def _omit_absent_annotations(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        fields = serialize(self)
        if not self.annotated:
            fields.pop("entities", None)
        if not self.has_relation_annotations:
            fields.pop("relations", None)
        return fields

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for entity in (*self.entities, *self.disputed_entities):
            if not 0 <= entity.start < entity.end <= len(self.text):
                raise ValueError(
                    f"entity {entity.start}-{entity.end} is not a span of the text, which has "
                    f"{len(self.text)} characters; offsets count code points, end exclusive"
                )
        for relation in (*self.relations, *self.disputed_relations):
            for index in (relation.head, relation.tail):
                if not 0 <= index < len(self.entities):
                    raise ValueError(
                        f"a relation points to entity {index}, but the document has "
                        f"{len(self.entities)}; head and tail index the entities from 0"
                    )
        return self
