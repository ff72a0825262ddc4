"""Recognizes annotations in a layout that no reader supports, so that they are not lost."""

import re
from collections.abc import Mapping

from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.tags import OUTSIDE_TAG, is_iob_sequence

UNKNOWN_ANNOTATIONS_WARNING = "field that may hold annotations of an unknown format, as meta"

_START_KEY = re.compile(r"(?i)start|begin|offset|^(?:pos|span|indices|index)$")
_LABEL_KEY = re.compile(r"(?i)label|type|tag|category|^(?:entity|entity_group|class)$")
_RELATION_KEY = re.compile(r"(?i)relation|predicate|^(?:rel|r)$")
_ENDPOINT_KEYS = (
    {"head", "tail"},
    {"h", "t"},
    {"from_id", "to_id"},
    {"subject", "object"},
    {"subj", "obj"},
    {"e1", "e2"},
    {"entity1", "entity2"},
    {"entity_1", "entity_2"},
    {"arg1", "arg2"},
)
_ANNOTATION_FIELD = re.compile(r"(?i)relation|triple|entit|mention|^(?:rels|arcs|spo_list|ner)$")
# One item of a list that is stored as a string, in JSON's, Python's or NumPy's notation.
_LIST_ITEM = re.compile(r"""[^\s,'"\[\]]+""")
_SERIALIZED_SPAN = re.compile(
    r"""\[\s*[\[(]\s*\d+,\s*\d+,\s*['"]|\{(?=[^{}]*['"]start\w*['"]:)[^{}]*['"](?:labels?|type)['"]:"""
)


def has_endpoint_keys(item: object) -> bool:
    """Return whether `item` is an object with the two endpoints of a relation."""
    if not isinstance(item, dict):
        return False
    keys = {key.lower() for key in item}
    return any(pair <= keys for pair in _ENDPOINT_KEYS)


def check_unknown_annotations(
    fields: Mapping[str, object], location: str, context: ReadContext
) -> None:
    """Call `report_unknown_annotations` for each of `fields` that holds annotations."""
    if context.ignore_annotations:
        return
    is_relation = has_endpoint_keys(fields)
    for name, value in fields.items():
        if is_relation and _RELATION_KEY.search(name):
            report_unknown_annotations(name, "relations", location, context)
        elif description := describe_annotations(name, value):
            report_unknown_annotations(name, description, location, context)


def report_unknown_annotations(
    name: str, description: str, location: str, context: ReadContext
) -> None:
    """Raise `InputError` for the field `name`, or warn if the user named the text's field."""
    if context.text_field is None:
        raise InputError(
            f"{location}: the field {name!r} seems to hold {description}, in a layout that arcloop "
            "does not read. Convert the annotations to a supported format, or pass --text-field "
            "to read only the texts."
        )
    context.notes.add_warning(UNKNOWN_ANNOTATIONS_WARNING, location, name)


def describe_annotations(name: str, value: object) -> str | None:
    """Return what kind of annotations the field evidently holds, or None."""
    match value:
        case str() if _SERIALIZED_SPAN.search(value):
            return "spans that are not valid JSON"
        case str() if OUTSIDE_TAG in value and is_iob_sequence(_LIST_ITEM.findall(value)):
            return "IOB tags"
        case [str(), *_] if is_iob_sequence(value):
            return "IOB tags"
        case [[int(), int(), str(), *_], *_] | [[str(), int(), int(), *_], *_]:
            return "spans"
        case [dict(item), *_] if has_endpoint_keys(item):
            return "relations"
        case [dict(item), *_] if all(
            any(map(key.search, item)) for key in (_START_KEY, _LABEL_KEY)
        ):
            return "spans"
        case [dict() | [_, *_], *_] if _ANNOTATION_FIELD.search(name):
            return "entities or relations"
        case {"entities": [[_, _, _], *_]} | {"result": [dict(), *_]}:
            return "spans"
    return None
