"""Breaks a text into lines, with padding for each entity's label and relations.

Widths are those of a monospace font. The browser stretches each run to its computed width, so
relations meet their entities in any font. `x` increases in the direction of the paragraph.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from pa_model.document import Document
from pa_model.visualization.bidi import resolve_directions

LINE_WIDTH = 940
NARROW_LINE_WIDTH = 310
"""For a phone."""
TEXT_FONT_SIZE = 14
LABEL_FONT_SIZE = 11
MAX_LABEL_LENGTH = 30
_ENDPOINT_WIDTH = 11
_LINE_END = re.compile(r"(?:\r\n|\r|\n)\Z")
# A line may break after spaces, around a wide character, or inside a very long word.
_UNBREAKABLE = re.compile(
    r"[^\s\u2e80-\ud7af]{1,30}[^\S\r\n]{0,9}(?:\r\n|\r|\n)?|\r\n|.[、。，；：！？）”]*", re.DOTALL
)


@dataclass
class TextRun:
    """Text in one direction, with no entity boundary inside it."""

    text: str
    x: float
    width: float
    is_rtl: bool


@dataclass
class EntitySegment:
    """The part of an entity on one line. The first part has the label and the relations."""

    entity_index: int
    left: float
    right: float
    is_first: bool
    anchor: tuple[float, float] | None = None
    """The x range of the label and the relations, if nested entities cover the rest."""


@dataclass
class Line:
    runs: list[TextRun] = field(default_factory=list)
    segments: list[EntitySegment] = field(default_factory=list)
    width: float = 0.0
    is_rtl: bool = False
    reversed_ranges: list[tuple[float, float]] = field(default_factory=list)
    """The x ranges whose direction is opposite to the paragraph's."""


def typeset_lines(document: Document, line_width: float) -> list[Line]:
    lines = _Typesetter(document, line_width).lines
    for line in lines:
        for left, right in line.reversed_ranges:
            _mirror_range(line, left, right)
    return lines


def measure_width(text: str, font_size: int) -> float:
    if text.isascii():
        return len(text) * 0.6 * font_size
    return font_size * sum(map(_get_em_width, text))


def truncate_text(text: str, max_length: int) -> str:
    text = " ".join(text[: 4 * max_length].split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def _get_em_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    return 1.1 if unicodedata.east_asian_width(character) in "WF" else 0.6


def _mirror_range(line: Line, left: float, right: float) -> None:
    for run in line.runs:
        if left < run.x + run.width / 2 < right:
            run.x = left + right - run.x - run.width
    for segment in line.segments:
        if left < (segment.left + segment.right) / 2 < right:
            segment.left, segment.right = left + right - segment.right, left + right - segment.left
            if segment.anchor:
                segment.anchor = left + right - segment.anchor[1], left + right - segment.anchor[0]


class _Typesetter:
    def __init__(self, document: Document, line_width: float) -> None:
        self.lines = [Line()]
        self._line_width = line_width
        self._text, self._entities = document.text, document.entities
        self._directions = resolve_directions(document)
        self._open_segments: dict[int, EntitySegment] = {}
        self._entities_by_start: dict[int, list[int]] = defaultdict(list)
        self._entities_by_end: dict[int, list[int]] = defaultdict(list)
        self._leading_padding: dict[int, float] = {}
        self._trailing_padding: dict[int, float] = {}
        self._outer_entities: set[int] = set()
        self._compute_padding(document)
        for group in self._group_fragments():
            if self.lines[-1].width + self._measure_fragments(group) > self._line_width:
                self._break_line()
            for start, end in group:
                self._append_fragment(start, end)

    def _compute_padding(self, document: Document) -> None:
        """Pad each entity to the width of its label and relations; an outer one at its start."""
        entities = self._entities
        pairs = {(relation.head, relation.tail) for relation in document.relations}
        endpoint_counts = Counter(index for pair in pairs for index in pair)
        order = sorted(range(len(entities)), key=lambda i: (entities[i].start, -entities[i].end))
        for index, next_index in zip(order, [*order[1:], None], strict=False):
            entity = entities[index]
            self._entities_by_start[entity.start].append(index)
            self._entities_by_end[entity.end].append(index)
            anchor_width = max(
                measure_width(truncate_text(entity.label, MAX_LABEL_LENGTH), LABEL_FONT_SIZE) + 6,
                min(endpoint_counts[index] * _ENDPOINT_WIDTH, self._line_width / 3),
            )
            if next_index is not None and entities[next_index].start < entity.end:
                self._outer_entities.add(index)
                self._leading_padding[index], self._trailing_padding[index] = anchor_width, 2.0
            else:
                first_line = self._text[entity.start : entity.end][:60].splitlines()[0]
                padding = max((anchor_width - measure_width(first_line, TEXT_FONT_SIZE)) / 2, 2.0)
                self._leading_padding[index] = self._trailing_padding[index] = padding

    def _group_fragments(self) -> Iterator[list[tuple[int, int]]]:
        """Yield offset ranges, grouped so that a word or an entity stays on one line if it fits."""
        starts, ends = self._entities_by_start, self._entities_by_end
        breaks = {match.end() for match in _UNBREAKABLE.finditer(self._text)}
        neighbors = enumerate(pairwise(self._directions.run_is_rtl), 1)
        direction_changes = {offset for offset, (before, after) in neighbors if before != after}
        group: list[tuple[int, int]] = []
        depth = 0
        for start, end in pairwise(sorted({0, *breaks, *starts, *ends, *direction_changes})):
            group.append((start, end))
            depth += len(starts.get(start, ())) - len(ends.get(end, ()))
            if depth == 0 and end in breaks:
                fits_line = self._measure_fragments(group) <= self._line_width
                yield from [group] if fits_line else ([fragment] for fragment in group)
                group = []

    def _get_display_text(self, start: int, end: int) -> str:
        return re.sub(r"\s", " ", self._text[start:end].rstrip("\r\n"))

    def _measure_fragments(self, fragments: list[tuple[int, int]]) -> float:
        return sum(
            sum(self._leading_padding[i] for i in self._entities_by_start.get(start, ()))
            + measure_width(self._get_display_text(start, end), TEXT_FONT_SIZE)
            + sum(self._trailing_padding[i] + 1 for i in self._entities_by_end.get(end, ()))
            for start, end in fragments
        )

    def _append_fragment(self, start: int, end: int) -> None:
        line = self.lines[-1]
        line.is_rtl = self._directions.paragraph_is_rtl[start]
        left, is_rtl = line.width, self._directions.run_is_rtl[start]
        for index in self._entities_by_start.get(start, ()):
            segment = EntitySegment(index, line.width, line.width, is_first=True)
            self._open_segments[index] = segment
            line.segments.append(segment)
            line.width += self._leading_padding[index]
            segment.anchor = (segment.left, line.width) if index in self._outer_entities else None
        text = self._get_display_text(start, end)
        width = measure_width(text, TEXT_FONT_SIZE)
        continues_direction = bool(line.runs) and line.runs[-1].is_rtl == is_rtl
        is_boundary = start in self._entities_by_start or start in self._entities_by_end
        if continues_direction and not is_boundary:
            line.runs[-1].text += text
            line.runs[-1].width += width
        else:
            line.runs.append(TextRun(text, line.width, width, is_rtl))
        line.width += width
        for index in reversed(self._entities_by_end.get(end, ())):
            self._open_segments.pop(index).right = line.width + self._trailing_padding[index]
            line.width += self._trailing_padding[index] + 1
        if is_rtl != line.is_rtl:
            range_left = line.reversed_ranges.pop()[0] if continues_direction else left
            line.reversed_ranges.append((range_left, line.width))
        if _LINE_END.search(self._text, start, end) and self._text[end - 1 : end + 1] != "\r\n":
            self._break_line(even_if_empty=end < len(self._text))

    def _break_line(self, even_if_empty: bool = False) -> None:
        if even_if_empty or self.lines[-1].width:
            for segment in self._open_segments.values():
                segment.right = self.lines[-1].width
            self._open_segments = {
                index: EntitySegment(index, 0.0, 0.0, is_first=False)
                for index in self._open_segments
            }
            self.lines.append(Line(segments=list(self._open_segments.values())))
