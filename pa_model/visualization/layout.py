"""Positions each line's entity labels and relations above its text.

Heights are measured upward from the line's baseline.
"""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field

from pa_model.document import Document
from pa_model.visualization.bidi import isolate_text
from pa_model.visualization.typesetting import (
    LABEL_FONT_SIZE,
    LINE_WIDTH,
    MAX_LABEL_LENGTH,
    Line,
    TextRun,
    measure_width,
    truncate_text,
    typeset_lines,
)

MAX_RELATIONS_PER_ROW = 60
ERROR_MARK = "✗"
_MAX_ENTITY_TEXT_LENGTH = 24
_TEXT_TOP = 14
_BOX_HEIGHT = 16
_LEVEL_HEIGHT = 17
_CAPTION_MARGIN = 8


@dataclass
class EntityBox:
    """An entity's label, drawn above its text. Relations attach within `anchor`."""

    entity_index: int
    caption: str
    left: float
    right: float
    anchor: tuple[float, float]
    top: float

    @property
    def center(self) -> float:
        return sum(self.anchor) / 2


@dataclass
class Endpoint:
    entity_index: int
    is_tail: bool
    x: float = 0.0
    y: float = 0.0


@dataclass
class RelationPath:
    """A relation between two rows is two paths, each with one endpoint that names the other."""

    endpoints: list[Endpoint]
    relation_indices: list[int]
    """The relations between its ordered pair of entities."""
    caption: str
    left: float = 0.0
    right: float = 0.0
    top: float = 0.0

    @property
    def caption_width(self) -> float:
        return measure_width(self.caption, LABEL_FONT_SIZE)


@dataclass
class Row:
    runs: list[TextRun]
    boxes: list[EntityBox]
    width: float
    is_rtl: bool
    height: float = 0.0
    paths: list[RelationPath] = field(default_factory=list)


@dataclass
class DocumentLayout:
    rows: list[Row]
    width: float
    is_complete: bool
    """Whether every relation has a path."""


def compute_layout(
    document: Document, line_width: float = LINE_WIDTH, marked_relations: Container[int] = ()
) -> DocumentLayout:
    """Return the rows of `document`. The captions of `marked_relations` get `ERROR_MARK`."""
    rows = [
        Row(line.runs, _stack_boxes(line, document), line.width, line.is_rtl)
        for line in typeset_lines(document, line_width)
        if line.runs
    ]
    first_row_by_entity = {box.entity_index: row for row in reversed(rows) for box in row.boxes}
    is_complete = _add_paths(document, first_row_by_entity, line_width, marked_relations)
    for row in rows:
        _distribute_endpoints(row)
        _stack_paths(row, line_width)
    widths = [row.width for row in rows] + [path.right for row in rows for path in row.paths]
    return DocumentLayout(rows, max(widths, default=0.0), is_complete)


def _stack_boxes(line: Line, document: Document) -> list[EntityBox]:
    """Put each box above those that it overlaps. Segments are ordered outermost first."""
    boxes: list[EntityBox] = []
    for segment in line.segments:
        left, right = segment.left, segment.right
        tops = (box.top for box in boxes if box.left < right and left < box.right)
        top = max(tops, default=_TEXT_TOP) + _BOX_HEIGHT
        label = document.entities[segment.entity_index].label
        caption = truncate_text(label, MAX_LABEL_LENGTH) if segment.is_first else ""
        anchor = segment.anchor or (left, right)
        boxes.append(EntityBox(segment.entity_index, caption, left, right, anchor, top))
    return boxes


def _add_paths(
    document: Document,
    row_by_entity: dict[int, Row],
    line_width: float,
    marked_relations: Container[int],
) -> bool:
    """Add a path for each ordered pair. Return whether all were within the limit."""
    indices_by_pair: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, relation in enumerate(document.relations):
        indices_by_pair[relation.head, relation.tail].append(index)
    max_length = int((line_width - _CAPTION_MARGIN) / measure_width("x", LABEL_FONT_SIZE))
    max_entity_length = min(_MAX_ENTITY_TEXT_LENGTH, max_length // 3)

    def build_caption(indices: list[int], arrow: str = "", other_index: int | None = None) -> str:
        labels = ", ".join(
            f"{ERROR_MARK} " * (i in marked_relations) + (document.relations[i].label or "?")
            for i in indices
        )
        if other_index is None:
            return isolate_text(truncate_text(labels, max_length))
        other = document.entities[other_index]
        name = truncate_text(document.text[other.start : other.end], max_entity_length)
        labels = truncate_text(labels, max_length - len(f" {arrow} {name}"))
        return f"{isolate_text(labels)} {arrow} {isolate_text(name)}"

    is_complete = True
    for (head, tail), indices in indices_by_pair.items():
        head_paths, tail_paths = row_by_entity[head].paths, row_by_entity[tail].paths
        if max(len(head_paths), len(tail_paths)) >= MAX_RELATIONS_PER_ROW:
            is_complete = False
            continue
        start, end = Endpoint(head, is_tail=False), Endpoint(tail, is_tail=True)
        if head_paths is tail_paths:
            head_paths.append(RelationPath([start, end], indices, build_caption(indices)))
        else:
            head_paths.append(RelationPath([start], indices, build_caption(indices, "→", tail)))
            tail_paths.append(RelationPath([end], indices, build_caption(indices, "←", head)))
    return is_complete


def _distribute_endpoints(row: Row) -> None:
    """Give each endpoint its own x on its box, in the order that minimizes crossings."""
    centers = {box.entity_index: box.center for box in row.boxes}
    endpoints_by_entity: dict[int, list[tuple[tuple[int, float], Endpoint]]] = defaultdict(list)
    for path in row.paths:
        for endpoint, other in zip(path.endpoints, reversed(path.endpoints), strict=True):
            distance = centers[other.entity_index] - centers[endpoint.entity_index]
            sign = (distance > 0) - (distance < 0)
            endpoints_by_entity[endpoint.entity_index].append(((sign, -distance), endpoint))
    for box in row.boxes:
        endpoints = sorted(endpoints_by_entity[box.entity_index], key=lambda item: item[0])
        left, right = box.anchor
        for index, (_, endpoint) in enumerate(endpoints):
            endpoint.x = left + (right - left) * (index + 0.5) / len(endpoints)
            endpoint.y = box.top


def _stack_paths(row: Row, line_width: float) -> None:
    """Put each path, shortest first, on the lowest level where it overlaps no other."""
    for path in row.paths:
        first, last = min(e.x for e in path.endpoints), max(e.x for e in path.endpoints)
        width = max(last - first, path.caption_width + _CAPTION_MARGIN)
        left = (first + last - width) / 2 if len(path.endpoints) == 2 else first
        path.left = max(min(left, max(line_width, last) - width), 0)
        path.right = path.left + width
    base_height = max((box.top for box in row.boxes), default=_TEXT_TOP)
    levels: list[list[RelationPath]] = []
    for path in sorted(row.paths, key=_get_stacking_key):
        free_indices = (i for i, level in enumerate(levels) if not _overlaps_any(path, level))
        index = next(free_indices, len(levels))
        if index == len(levels):
            levels.append([])
        levels[index].append(path)
        path.top = base_height + 13 + index * _LEVEL_HEIGHT
    row.height = base_height + len(levels) * _LEVEL_HEIGHT + (16 if levels else 2)


def _overlaps_any(path: RelationPath, others: list[RelationPath]) -> bool:
    left, right = path.left - _CAPTION_MARGIN, path.right + _CAPTION_MARGIN
    return any(left <= other.right and other.left <= right for other in others)


def _get_stacking_key(path: RelationPath) -> tuple[int, float]:
    # A single endpoint's caption extends to its right, so the rightmost goes lowest.
    if len(path.endpoints) == 1:
        return 0, -path.endpoints[0].x
    return 1, path.right - path.left
