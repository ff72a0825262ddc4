"""The text of a task, and the conversion between its offsets and those of Label Studio's editor."""

import re
from bisect import bisect_left

from pa_model.errors import InputError
from pa_model.formats.records import Json

_ASTRAL_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


class TaskContent:
    """What a `<Text>` tag shows. Its regions count code points, as documents do.

    Attributes:
        text: The plain text that models read.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def build_region(self, start: int, end: int) -> Json:
        """Return the position fields of the region for the entity `text[start:end]`."""
        return {"start": start, "end": end}

    def locate_region(self, value: Json, location: str) -> Json:
        """Return a region's `value` with `start` and `end` as offsets into `text`.

        Raises:
            InputError: The region does not fit this content.
        """
        if is_markup_region(value):
            raise InputError(
                f"{location}: a span was drawn on a <HyperText> or <Paragraphs> tag, but the task "
                "is shown as <Text>. Restore the tag that it was annotated with."
            )
        return value


def is_markup_region(value: object) -> bool:
    """Return whether a region's `value` comes from `<HyperText>` or `<Paragraphs>`."""
    return isinstance(value, dict) and ("startOffset" in value or "globalOffsets" in value)


class Utf16Index:
    """Converts between a text's offsets in code points and in JavaScript's UTF-16 units."""

    def __init__(self, text: str) -> None:
        self._offsets = [match.start() for match in _ASTRAL_CHARACTER.finditer(text)]
        self._unit_offsets = [offset + index for index, offset in enumerate(self._offsets)]

    def count_units(self, start: int, end: int) -> int:
        """Return the length of `text[start:end]` in UTF-16 units."""
        return end - start + bisect_left(self._offsets, end) - bisect_left(self._offsets, start)

    def advance_offset(self, start: int, unit_count: int) -> int:
        """Return the offset in code points that is `unit_count` units after `start`."""
        unit_offset = self.count_units(0, start) + unit_count
        return unit_offset - bisect_left(self._unit_offsets, unit_offset)
