"""The JSON that the model replies with, and its alignment to offsets."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

from pydantic import BaseModel, ValidationError

from pa_model.document import Entity, Relation
from pa_model.formats.alignment import align_mentions
from pa_model.formats.builder import DocumentBuilder
from pa_model.formats.notes import Notes
from pa_model.formats.offsets import is_on_word_boundaries
from pa_model.labels import LabelSet
from pa_model.models.teachers.llm.errors import UnusableReplyError

# A reply has no probabilities. These are priors, which say only that each item is likely.
ENTITY_SCORE = 0.75
RELATION_SCORE = 0.6


class AnswerEntity(BaseModel):
    text: str
    label: str


class AnswerRelation(BaseModel):
    head: str
    label: str
    tail: str


class Answer(BaseModel):
    entities: list[AnswerEntity]
    relations: list[AnswerRelation] | None = None
    """None if the label set has no relations."""


def build_answer_schema(labels: LabelSet) -> dict[str, Any]:
    """Return the JSON Schema of an `Answer`, in the subset that strict structured output takes."""
    string = {"type": "string"}
    entity = _build_object_schema(text=string, label=string | {"enum": list(labels.entities)})
    fields = {"entities": {"type": "array", "items": entity}}
    if labels.relations:
        label = string | {"enum": list(labels.relations)}
        relation = _build_object_schema(head=string, label=label, tail=string)
        fields["relations"] = {"type": "array", "items": relation}
    return _build_object_schema(**fields)


def parse_answer(content: str, labels: LabelSet) -> Answer:
    """Return the answer in a reply, which may have reasoning or a code fence around it.

    Raises:
        UnusableReplyError: The reply has no JSON object of the requested schema.
    """
    content = content.rpartition("</think>")[2]
    try:
        answer = Answer.model_validate_json(content[content.find("{") : content.rfind("}") + 1])
    except ValidationError:
        raise UnusableReplyError("the reply is not JSON of the requested schema") from None
    if labels.relations and answer.relations is None:
        raise UnusableReplyError("the reply has no field `relations`")
    return answer


def align_entities(text: str, answer: Answer, labels: LabelSet) -> list[Entity]:
    """Return the answer's entities that occur in `text` as whole words, in text order."""
    mentions = [(e.text, e.label) for e in answer.entities if e.label in labels.entities]
    # Models list a repeated name once, so each string also claims its remaining occurrences.
    mentions += [
        (string, label)
        for string, label in dict(mentions).items()
        for _ in range(text.count(string) - 1 if string else 0)
    ]
    builder = DocumentBuilder(text, "reply", Notes(max_locations=0))
    align_mentions(builder, [], mentions)
    label_by_span = {(raw.start, raw.end): raw.label for raw in reversed(builder.entities)}
    return [
        Entity(start=start, end=end, label=label, score=ENTITY_SCORE)
        for (start, end), label in sorted(label_by_span.items())
        if label and is_on_word_boundaries(text, start, end)
    ]


def align_relations(
    text: str, answer: Answer, entities: Sequence[Entity], labels: LabelSet
) -> list[Relation]:
    """Link the closest pair of `entities` that has a relation's strings and allowed labels."""
    indices_by_key: dict[str, list[int]] = defaultdict(list)
    for index, entity in enumerate(entities):
        indices_by_key[_make_key(text[entity.start : entity.end])].append(index)

    def find_candidates(string: str, allowed_labels: Sequence[str]) -> list[int]:
        indices = indices_by_key[_make_key(string)]
        return [i for i in indices if not allowed_labels or entities[i].label in allowed_labels]

    def compute_distance(pair: tuple[int, int]) -> int:
        head, tail = entities[pair[0]], entities[pair[1]]
        return max(head.start - tail.end, tail.start - head.end)

    relations = []
    for relation in answer.relations or ():
        if label := labels.relations.get(relation.label):
            heads = find_candidates(relation.head, label.head)
            tails = find_candidates(relation.tail, label.tail)
            if pairs := [(head, tail) for head, tail in product(heads, tails) if head != tail]:
                head, tail = min(pairs, key=compute_distance)
                relations.append(
                    Relation(head=head, tail=tail, label=relation.label, score=RELATION_SCORE)
                )
    return relations


def _build_object_schema(**properties: object) -> dict[str, Any]:
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | required


def _make_key(string: str) -> str:
    return "".join(string.casefold().split())
