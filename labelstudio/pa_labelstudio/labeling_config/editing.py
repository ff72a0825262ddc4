"""Builds labeling configs, and adds or renames their labels."""

from collections import Counter
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pa_labelstudio.labeling_config.config import Label, LabelKind
from pa_labelstudio.labeling_config.elements import (
    find_labeled_object,
    find_tags,
    get_list_attribute,
    index_tags_by_value,
    parse_xml,
)
from pa_model.labels import LabelSet

PLACEHOLDER_ENTITY_LABELS = ("PERSON", "ORG", "PLACE")
PLACEHOLDER_RELATION_LABELS = ("related_to",)

_COLORS = ["#2f7ed8", "#e8833a", "#2ca25f", "#9b59b6", "#d64550", "#00a6a6", "#8c6d31", "#e377c2"]
_TAG_BY_KIND = {LabelKind.ENTITY: "Label", LabelKind.RELATION: "Relation"}
_USAGE = (
    "Span: click a label, then drag over the words. Arc: click its head, press Alt+R, click its "
    "tail, then choose its label in the Relations tab."
)

type _Attributes = dict[str, str | None]


def build_config(
    entity_labels: Iterable[str],
    relation_label_sets: Iterable[Iterable[str]],
    base: str | None = None,
) -> str:
    """Return a labeling config that defines the given labels.

    Args:
        entity_labels: The label of each entity. The most frequent is listed first.
        relation_label_sets: For each pair of entities, the relation labels that it has.
        base: A config to add the missing labels to, instead of a new one.

    Returns:
        `base` itself, if it needs no change.
    """
    label_sets = [list(labels) for labels in relation_label_sets]
    return _add_labels(
        {label: {} for label, _ in Counter(entity_labels).most_common()},
        {label: {} for label in sorted({label for labels in label_sets for label in labels})},
        base,
        has_multiple_choice=any(len(labels) > 1 for labels in label_sets),
    )


def build_config_from_label_set(labels: LabelSet, base: str | None = None) -> str:
    """Return a labeling config from which `parse_label_set` reads `labels`, except their terms.

    Args:
        labels: Descriptions become hints, which the editor shows on an entity label's button.
        base: A config to update, instead of a new one. It keeps its other labels and attributes,
            and is returned as it is if it needs no change.
    """
    relations: dict[str, _Attributes] = {
        name: {
            "hint": label.description,
            "head": ",".join(label.head),
            "tail": ",".join(label.tail),
            "template": label.template,
            "symmetric": "true" if label.symmetric else None,
        }
        for name, label in labels.relations.items()
    }
    entities = {name: {"hint": label.description} for name, label in labels.entities.items()}
    return _add_labels(entities, relations, base)


def rename_config_label(xml: str, old: Label, new_name: str) -> str:
    """Rename the tag of `old`, or remove it if `new_name` has a tag. Without one, return `xml`."""
    root = parse_xml(xml)
    scopes = find_labeled_object(root).controls if old.kind == LabelKind.ENTITY else [root]
    tags = [tag for scope in scopes for tag in find_tags(scope, _TAG_BY_KIND[old.kind])]
    old_tags = [tag for tag in tags if tag.get("value", "").strip() == old.name]
    is_merge = any(tag.get("value", "").strip() == new_name for tag in tags)
    for tag in old_tags:
        if is_merge:
            next(parent for parent in root.iter() if tag in parent).remove(tag)
        else:
            tag.set("value", new_name)
    if old.kind == LabelKind.ENTITY:
        _rename_relation_arguments(root, old.name, new_name)
    return ElementTree.tostring(root, encoding="unicode") if old_tags else xml


def _rename_relation_arguments(root: Element, old_name: str, new_name: str) -> None:
    for tag in find_tags(root, "Relation"):
        for end in ("head", "tail"):
            if old_name in (names := get_list_attribute(tag, end)):
                renamed = (new_name if name == old_name else name for name in names)
                tag.set(end, ",".join(dict.fromkeys(renamed)))


def _add_labels(
    entities: dict[str, _Attributes],
    relations: dict[str, _Attributes],
    base: str | None,
    has_multiple_choice: bool = False,
) -> str:
    root = parse_xml(base) if base else _build_empty_config()
    original = ElementTree.tostring(root)
    controls = find_labeled_object(root).controls
    entity_tags = index_tags_by_value(controls, "Label")
    for name, attributes in entities.items():
        if name not in entity_tags:
            color = _COLORS[len(entity_tags) % len(_COLORS)]
            entity_tags[name] = SubElement(controls[0], "Label", value=name, background=color)
        _set_attributes(entity_tags[name], attributes)

    if relations and not find_tags(root, "Relations"):
        # With choice="multiple", picking the correct label of a relation keeps the wrong one too.
        SubElement(root, "Relations", choice="single")
    relation_tags = index_tags_by_value([root], "Relation")
    for name, attributes in relations.items():
        if name not in relation_tags:
            parent = find_tags(root, "Relations")[0]
            relation_tags[name] = SubElement(parent, "Relation", value=name)
        _set_attributes(relation_tags[name], attributes)
    if has_multiple_choice:
        find_tags(root, "Relations")[0].set("choice", "multiple")

    if base and ElementTree.tostring(root) == original:
        return base
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def _set_attributes(tag: Element, attributes: _Attributes) -> None:
    tag.attrib.update({name: value for name, value in attributes.items() if value})


def _build_empty_config() -> Element:
    root = Element("View")
    SubElement(root, "Labels", name="label", toName="text")
    # Without the padding and the line height, arcs cover the buttons and the words.
    frame = SubElement(root, "View", style="padding-top: 70px; line-height: 4; font-size: 17px")
    SubElement(frame, "Text", name="text", value="$text")
    style = "font-size: 13px; font-weight: normal; opacity: 0.7; margin: 32px 8px 0"
    SubElement(root, "Header", value=_USAGE, size="6", style=style)
    return root
