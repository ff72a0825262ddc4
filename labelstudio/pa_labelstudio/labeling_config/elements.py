"""Finds the elements of a labeling config. The editor ignores case in tags and attributes."""

from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pa_model.errors import InputError
from pa_model.formats.label_studio import SPAN_RESULT_TYPES, ObjectType


class LabeledObject(NamedTuple):
    """The tag that spans are drawn on, and the controls that label them."""

    type: ObjectType
    element: Element
    controls: list[Element]


def parse_xml(xml: str) -> Element:
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        return ElementTree.fromstring(xml, parser)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"the labeling config is not valid XML: {error}") from None


def find_labeled_object(root: Element) -> LabeledObject:
    """Return the one labeled `<Text>`, or without one, the `<HyperText>` or `<Paragraphs>`.

    Raises:
        InputError: There is none, or there are several.
    """
    controls = [element for element in root.iter() if str(element.tag).lower() in SPAN_RESULT_TYPES]
    objects = [
        LabeledObject(object_type, element, own)
        for object_type in ObjectType
        for element in find_tags(root, object_type)
        if (own := [c for c in controls if get_attribute(c, "toName") == element.get("name")])
    ]
    objects = [found for found in objects if found.type == ObjectType.TEXT] or objects
    if len(objects) > 1:
        names = ", ".join(found.element.get("name", "") for found in objects)
        raise InputError(
            f"the labeling config draws spans on several texts ({names}), and arcloop supports "
            "one in a project. Keep <Labels> for one of them."
        )
    if not objects:
        raise InputError(
            "the labeling config has no <Labels> whose toName is a <Text>, <HyperText> or "
            '<Paragraphs>. Use <Labels name="label" toName="text"> with '
            '<Text name="text" value="$text"/>.'
        )
    return objects[0]


def find_tags(root: Element, tag: str) -> list[Element]:
    return [element for element in root.iter() if str(element.tag).lower() == tag.lower()]


def index_tags_by_value(scopes: list[Element], tag: str) -> dict[str, Element]:
    """Return the first tag with each value that is not blank, without surrounding whitespace."""
    tags: dict[str, Element] = {}
    for scope in scopes:
        for element in find_tags(scope, tag):
            if value := element.get("value", "").strip():
                tags.setdefault(value, element)
    return tags


def get_attribute(element: Element, name: str) -> str | None:
    return next((v for key, v in element.attrib.items() if key.lower() == name.lower()), None)


def get_boolean_attribute(element: Element, name: str) -> bool:
    return (get_attribute(element, name) or "").lower() == "true"


def get_list_attribute(element: Element, name: str) -> list[str]:
    return [item.strip() for item in element.get(name, "").split(",") if item.strip()]
