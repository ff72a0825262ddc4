"""The one place where annotations are repaired and become a `Document`. Readers only fill it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pa_model.document import UNTYPED_ENTITY, Document, Entity, Relation, Triple
from pa_model.errors import InputError
from pa_model.formats.notes import Notes, quote_text
from pa_model.formats.offsets import (
    OffsetMapping,
    find_nearest_occurrence,
    infer_offset_mapping,
    matches_stored_text,
    splits_word,
)


class RawEntity(NamedTuple):
    """An entity as a file gives it. Relations refer to it by `key`."""

    key: Hashable
    start: int
    end: int
    label: str | None
    stored_text: str | None = None
    score: float | None = None


class RawRelation(NamedTuple):
    """A relation as a file gives it. `head` and `tail` are keys of raw entities."""

    head: Hashable
    tail: Hashable
    label: str | None
    score: float | None = None

    def __str__(self) -> str:
        return f"{self.label or 'no label'}, {self.head!r} to {self.tail!r}"


@dataclass
class DocumentBuilder:
    text: str
    location: str
    notes: Notes
    entities: list[RawEntity] = field(default_factory=list)
    relations: list[RawRelation] = field(default_factory=list)
    disputed_relations: list[RawRelation] = field(default_factory=list)
    unplaced: list[Triple] = field(default_factory=list)
    has_relation_annotations: bool = True
    """False if the source has no notion of relations, so that no pair is a negative example."""
    offset_mapping: OffsetMapping | None = None
    """How the offsets are counted, if the reader knows that it is not in code points."""

    def build_document(self, *, keep_entity_text: bool = False, **fields: Any) -> Document:
        """Return the repaired document, and record each repair in `notes`.

        Args:
            keep_entity_text: Whether entities with a stored text get `Entity.text`.
            fields: The document's other fields, such as `id`.

        Raises:
            InputError: An entity is outside the text, or a relation's key is ambiguous.
        """
        entities, index_by_key = self._build_entities(keep_entity_text)
        if self.relations or self.has_relation_annotations:
            fields["relations"] = self._build_relations(self.relations, index_by_key)
        return Document(
            text=self.text,
            entities=entities,
            unplaced=self.unplaced,
            disputed_relations=self._build_relations(self.disputed_relations, index_by_key),
            **fields,
        )

    def _build_entities(self, keep_text: bool) -> tuple[list[Entity], dict[Hashable, int]]:
        entities: list[Entity] = []
        index_by_value: dict[tuple[int, int, str], int] = {}
        index_by_key: dict[Hashable, int] = {}
        ambiguous_keys: set[Hashable] = set()
        for raw in self._convert_offsets():
            entity = self._build_entity(raw, keep_text)
            if entity is None:
                continue
            span = (entity.start, entity.end)
            index = index_by_value.setdefault((*span, entity.label), len(entities))
            if index == len(entities):
                entities.append(entity)
            else:
                detail = self._describe_span(*span)
                self.notes.add_repair("identical spans merged", self.location, detail)
            first = entities[index_by_key.setdefault(raw.key, index)]
            if (first.start, first.end) != span:
                ambiguous_keys.add(raw.key)
        for relation in self.relations:
            if keys := {relation.head, relation.tail} & ambiguous_keys:
                raise InputError(
                    f"{self.location}: a relation points to {keys.pop()!r}, which is the id of two "
                    "spans. Give each span its own id."
                )
        return entities, index_by_key

    def _convert_offsets(self) -> list[RawEntity]:
        spans = [(raw.start, raw.end, raw.stored_text) for raw in self.entities if raw.stored_text]
        mapping = self.offset_mapping or infer_offset_mapping(self.text, spans)
        if mapping is None:
            return self.entities
        converted = []
        for raw in self.entities:
            start, end = (mapping.code_points.get(old, old) for old in (raw.start, raw.end))
            if (start, end) != (raw.start, raw.end):
                detail = f"{raw.start}-{raw.end} is now {self._describe_span(start, end)}"
                description = f"offsets counted {mapping.description}"
                self.notes.add_repair(description, self.location, detail)
            converted.append(raw._replace(start=start, end=end))
        return converted

    def _build_entity(self, raw: RawEntity, keep_text: bool) -> Entity | None:
        span = self._locate_entity(raw)
        if span is None:
            return None
        start, end = span
        if not 0 <= start <= end <= len(self.text):
            raise InputError(
                f"{self.location}: the span {start}-{end} is outside the text, which has "
                f"{len(self.text)} characters. Offsets count code points from 0, end exclusive; "
                "correct them, or restore the text that was annotated."
            )
        selected = self.text[start:end]
        trimmed = selected.strip()
        if not trimmed:
            self.notes.add_omission("empty or blank span", self.location, f"{start}-{end}")
            return None
        if trimmed != selected:
            self.notes.add_repair("spaces trimmed from a span", self.location, quote_text(selected))
            start += len(selected) - len(selected.lstrip())
        label = self._trim_label(raw.label)
        if label is None:
            description = f"span without a label, read as {UNTYPED_ENTITY}"
            self.notes.add_repair(description, self.location, quote_text(trimmed))
        return Entity(
            start=start,
            end=start + len(trimmed),
            label=label or UNTYPED_ENTITY,
            text=trimmed if keep_text and raw.stored_text is not None else None,
            score=raw.score,
        )

    def _locate_entity(self, raw: RawEntity) -> tuple[int, int] | None:
        if not raw.stored_text:
            return raw.start, raw.end
        if matches_stored_text(self.text, raw.start, raw.end, raw.stored_text):
            return raw.start, min(raw.end, len(self.text))
        stored_text = raw.stored_text.strip()
        detail = f"{self._describe_span(raw.start, raw.end)} is stored as {quote_text(stored_text)}"
        start = find_nearest_occurrence(self.text, raw.start, stored_text) if stored_text else None
        if start is not None:
            self.notes.add_repair("offsets moved to their stored text", self.location, detail)
            return start, start + len(stored_text)
        if splits_word(self.text, raw.start) or splits_word(self.text, raw.end):
            description = "span that splits a word and whose stored text is not nearby"
            self.notes.add_omission(description, self.location, detail)
            return None
        self.notes.add_warning("offsets whose stored text is not nearby", self.location, detail)
        return raw.start, raw.end

    def _build_relations(
        self, raw_relations: list[RawRelation], index_by_key: dict[Hashable, int]
    ) -> list[Relation]:
        resolved = []
        for raw in raw_relations:
            if raw.head in index_by_key and raw.tail in index_by_key:
                trimmed = raw._replace(label=self._trim_label(raw.label))
                resolved.append((index_by_key[raw.head], index_by_key[raw.tail], trimmed))
            else:
                self.notes.add_omission("relation to a missing span", self.location, str(raw))
        labeled_pairs = {(head, tail) for head, tail, raw in resolved if raw.label}
        relations: dict[tuple[int, int, str | None], Relation] = {}
        for head, tail, raw in resolved:
            key = (head, tail, raw.label)
            if key in relations or (not raw.label and (head, tail) in labeled_pairs):
                self.notes.add_repair("repeated relations merged", self.location, str(raw))
            else:
                relations[key] = Relation(head=head, tail=tail, label=raw.label, score=raw.score)
        return list(relations.values())

    def _trim_label(self, label: str | None) -> str | None:
        if label and label != label.strip():
            self.notes.add_repair("spaces trimmed from a label", self.location, quote_text(label))
        return (label or "").strip() or None

    def _describe_span(self, start: int, end: int) -> str:
        return f"{start}-{end} {quote_text(self.text[start:end])}"
