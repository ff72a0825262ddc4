"""`<Paragraphs>`: a list of utterances. A region has paragraph indices and UTF-16 offsets."""

from bisect import bisect_right
from itertools import accumulate
from typing import override

from pa_model.errors import InputError
from pa_model.formats.label_studio.content import TaskContent, Utf16Index
from pa_model.formats.records import Json, RecordSchema

PARAGRAPH_SEPARATOR = "\n\n"


class _ParagraphsRegion(RecordSchema):
    start: int
    end: int
    startOffset: int
    endOffset: int


class ParagraphsContent(TaskContent):
    """The text has a blank line between paragraphs, and omits their authors."""

    def __init__(self, paragraphs: list[str]) -> None:
        super().__init__(PARAGRAPH_SEPARATOR.join(paragraphs))
        lengths = (len(paragraph) + len(PARAGRAPH_SEPARATOR) for paragraph in paragraphs[:-1])
        self._starts = list(accumulate(lengths, initial=0))
        self._utf16 = Utf16Index(self.text)

    @override
    def build_region(self, start: int, end: int) -> Json:
        first, last = (bisect_right(self._starts, offset) - 1 for offset in (start, end - 1))
        return {
            "start": str(first),
            "end": str(last),
            "startOffset": self._utf16.count_units(self._starts[first], start),
            "endOffset": self._utf16.count_units(self._starts[last], end),
        }

    @override
    def locate_region(self, value: Json, location: str) -> Json:
        region = _ParagraphsRegion.parse_fields(value, location)
        if not 0 <= region.start <= region.end < len(self._starts):
            raise InputError(
                f"{location}: a span is in paragraphs {region.start} to {region.end}, but the task "
                f"has {len(self._starts)}. Restore the paragraphs that were annotated."
            )
        return value | {
            "start": self._utf16.advance_offset(self._starts[region.start], region.startOffset),
            "end": self._utf16.advance_offset(self._starts[region.end], region.endOffset),
            # The editor saves a loaded region's text from a paragraph whose whitespace is
            # collapsed, so the text can be wrong where the offsets are right.
            "text": None,
        }
