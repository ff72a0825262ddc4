"""The tags that show the text of a task: `<Text>`, `<HyperText>` and `<Paragraphs>`."""

import html
import json
import math
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeGuard

from pa_model.errors import InputError
from pa_model.formats.label_studio.content import TaskContent
from pa_model.formats.label_studio.hypertext import HyperTextContent
from pa_model.formats.label_studio.paragraphs import PARAGRAPH_SEPARATOR, ParagraphsContent
from pa_model.formats.records import Json


class ObjectType(StrEnum):
    TEXT = "Text"
    HYPERTEXT = "HyperText"
    PARAGRAPHS = "Paragraphs"


@dataclass(frozen=True)
class ObjectTag:
    """The attributes of an object tag that determine its text and offsets."""

    type: ObjectType = ObjectType.TEXT
    is_inline: bool = False
    text_key: str = "text"
    name_key: str = "author"
    is_sorted_by_time: bool = False

    def parse_content(self, value: object) -> TaskContent:
        """Return the content of a task's field, or of the file that the field names.

        Raises:
            InputError: `<Paragraphs>` cannot show `value`.
        """
        match self.type:
            case ObjectType.TEXT:
                return TaskContent(str(value))
            case ObjectType.HYPERTEXT:
                return HyperTextContent(str(value), self.is_inline)
            case ObjectType.PARAGRAPHS:
                return ParagraphsContent(self._list_paragraphs(value))

    def format_value(self, text: str) -> str | list[Json]:
        """Return the value of a task's field that shows `text`. Only whitespace may change."""
        paragraphs = text.split(PARAGRAPH_SEPARATOR)
        match self.type:
            case ObjectType.TEXT:
                return text
            case ObjectType.HYPERTEXT:
                escaped = (html.escape(p.replace("\0", "\ufffd"), quote=False) for p in paragraphs)
                return "".join("<p>" + p.replace("\n", "<br>") + "</p>" for p in escaped)
            case ObjectType.PARAGRAPHS:
                return [{self.name_key: "", self.text_key: paragraph} for paragraph in paragraphs]

    def _list_paragraphs(self, value: object) -> list[str]:
        try:
            items = json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            items = None
        if not is_object_list(items) or self.text_key not in items[0]:
            raise InputError(f"its paragraphs are not a list of objects with {self.text_key!r}")
        ordered = sorted(items, key=_get_time_range) if self.is_sorted_by_time else items
        texts = (item.get(self.text_key) for item in ordered)
        return ["" if text is None else str(text) for text in texts]


def is_object_list(value: object) -> TypeGuard[list[Json]]:
    return isinstance(value, list) and bool(value) and all(isinstance(i, dict) for i in value)


def _get_time_range(paragraph: Json) -> tuple[float, float]:
    """The order of `contextScroll`, in which a start of 0 is last, like a missing one."""
    start, end = paragraph.get("start"), paragraph.get("end")
    if not start or not isinstance(start, int | float):
        return math.inf, 0
    duration = paragraph.get("duration")
    end = end or (start + duration if isinstance(duration, int | float) else 0)
    return start, end if isinstance(end, int | float) else 0
