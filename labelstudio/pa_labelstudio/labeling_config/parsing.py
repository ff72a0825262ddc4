"""Parses a labeling config."""

from functools import lru_cache
from xml.etree.ElementTree import Element

from pydantic import ValidationError

from pa_labelstudio.labeling_config.config import Label, LabelingConfig, LabelKind, LabelTag
from pa_labelstudio.labeling_config.elements import (
    LabeledObject,
    find_labeled_object,
    find_tags,
    get_attribute,
    get_boolean_attribute,
    get_list_attribute,
    index_tags_by_value,
    parse_xml,
)
from pa_model.errors import InputError
from pa_model.formats.label_studio import ObjectTag
from pa_model.labels import EntityLabel, LabelSet, RelationLabel


@lru_cache(maxsize=128)
def parse_config(xml: str) -> LabelingConfig:
    """Parse a labeling config.

    Raises:
        InputError: The config is invalid, or arcloop does not support it.
    """
    root = parse_xml(xml)
    labeled = find_labeled_object(root)
    name, field = labeled.element.get("name", ""), labeled.element.get("value", "").strip()
    if not field.startswith("$") or len(field.split()) > 1:
        raise InputError(
            f'<{labeled.type} name="{name}"> shows {field!r}. It must show one field of the task '
            'and nothing else, such as value="$text".'
        )
    if (encoding := labeled.element.get("encoding", "none")) != "none":
        raise InputError(
            f'<{labeled.type} name="{name}"> has encoding="{encoding}", which is not supported. '
            "Put the decoded text in each task."
        )
    tags = [
        (LabelKind.ENTITY, _parse_label_tag(tag, control))
        for control in labeled.controls
        for tag in find_tags(control, "Label")
        if tag.get("value", "").strip()
    ]
    if not tags:
        raise InputError(
            'the labeling config lists no span labels. Add <Label value="..."/> tags to its '
            "<Labels>: labels that come from each task's data cannot be learned."
        )
    tags += [
        (LabelKind.RELATION, LabelTag(value, tag.attrib["value"], hint=_get_hint(tag)))
        for value, tag in index_tags_by_value([root], "Relation").items()
    ]
    tags.reverse()  # The first of two tags with one name wins.
    return LabelingConfig(
        text_name=name,
        data_key=field[1:],
        is_text_url=get_attribute(labeled.element, "valueType") == "url",
        tags={Label(kind, tag.stored_name.strip()): tag for kind, tag in tags}
        | {Label(kind, tag.name): tag for kind, tag in tags},
        object_tag=_parse_object_tag(labeled),
    )


@lru_cache(maxsize=128)
def parse_label_set(xml: str) -> LabelSet:
    """Return the labels of a labeling config, in its order, with each `hint` as a description.

    A `<Relation>` may also have `head`, `tail`, `template` and `symmetric`, which Label Studio
    ignores. A name in `head` or `tail` that is no longer an entity label is dropped.

    Raises:
        InputError: As `parse_config` does, or a template is invalid.
    """
    parse_config(xml)
    root = parse_xml(xml)
    entity_tags = index_tags_by_value(find_labeled_object(root).controls, "Label")
    relations = {}
    for name, tag in index_tags_by_value([root], "Relation").items():
        head, tail = (
            tuple(label for label in get_list_attribute(tag, end) if label in entity_tags)
            for end in ("head", "tail")
        )
        hint, template = _get_hint(tag), tag.get("template") or None
        if template is None and hint and "{head}" in hint:
            hint, template = None, hint
        symmetric = get_boolean_attribute(tag, "symmetric")
        try:
            relations[name] = RelationLabel(
                head=head, tail=tail, template=template, description=hint, symmetric=symmetric
            )
        except ValidationError:
            raise InputError(
                f"the labeling config gives the relation {name!r} the template {template!r}. It "
                "must contain {head} and {tail}, and no other placeholder."
            ) from None
    entities = {name: EntityLabel(description=_get_hint(tag)) for name, tag in entity_tags.items()}
    return LabelSet(entities=entities, relations=relations)


def _parse_label_tag(tag: Element, control: Element) -> LabelTag:
    value = tag.attrib["value"]
    return LabelTag(
        name=value.strip(),
        stored_name=tag.get("alias") or value,
        control=control.get("name", ""),
        result_type=str(control.tag).lower(),
        hint=_get_hint(tag),
    )


def _parse_object_tag(labeled: LabeledObject) -> ObjectTag:
    element = labeled.element
    return ObjectTag(
        labeled.type,
        is_inline=get_boolean_attribute(element, "inline"),
        text_key=get_attribute(element, "textKey") or ObjectTag.text_key,
        name_key=get_attribute(element, "nameKey") or ObjectTag.name_key,
        is_sorted_by_time=get_boolean_attribute(element, "contextScroll"),
    )


def _get_hint(tag: Element) -> str | None:
    return (get_attribute(tag, "hint") or "").strip() or None
