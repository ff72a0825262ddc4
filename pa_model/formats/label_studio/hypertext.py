"""`<HyperText>`: an HTML page. A region has XPaths with UTF-16 offsets, and global offsets.

A global offset counts the code points of all text nodes under the editor's root element, visible
or not, and one for each `<br>`. The editor locates a region by its XPaths, else by those offsets.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, override

from pa_model.errors import InputError
from pa_model.formats.html_text import parse_html, render_text, traverse_tree
from pa_model.formats.label_studio.content import TaskContent, Utf16Index
from pa_model.formats.offsets import matches_stored_text
from pa_model.formats.records import Json

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_TEXT_STEP = "text()"
_VIDEO_HOSTS = ("youtube.com", "youtube-nocookie.com", "youtu.be")


class _Node(NamedTuple):
    """A node of the editor's DOM. Whole paths would take quadratic memory in a deep tree."""

    parent_index: int | None
    step: str
    global_start: int


class _Run(NamedTuple):
    start: int
    end: int
    global_start: int
    node_index: int

    @property
    def global_end(self) -> int:
        return self.global_start + self.end - self.start


class HyperTextContent(TaskContent):
    """The text is the page's visible text, with a blank line between blocks.

    Args:
        html: The task's HTML.
        is_inline: Whether the editor shows it in a `<div>`, instead of an `<iframe>`.
    """

    def __init__(self, html: str, is_inline: bool = False) -> None:
        # Neither has a quirks mode, and a <div> keeps leading whitespace and head elements.
        root = parse_html("<!DOCTYPE html>" + ("<body>" if is_inline else "") + html)
        text, runs = render_text(root)
        super().__init__(text)
        self._nodes: list[_Node] = []
        positions = self._index_nodes(root)
        self._index_by_step = {node[:2]: index for index, node in enumerate(self._nodes)}
        self._runs = [
            _Run(run.start, run.end, global_start + run.node_offset, node_index)
            for run in runs
            for node_index, global_start in [positions[run.node_id]]
        ]

    @override
    def build_region(self, start: int, end: int) -> Json:
        first = self._runs[bisect_right(self._runs, start, key=attrgetter("end"))]
        last = self._runs[bisect_left(self._runs, end, key=attrgetter("start")) - 1]
        region: Json = {"globalOffsets": {}}
        for name, run, offset in (("start", first, start), ("end", last, end)):
            global_offset = run.global_start + min(max(offset, run.start), run.end) - run.start
            node_start = self._nodes[run.node_index].global_start
            region[name] = self._format_path(run.node_index)
            region[f"{name}Offset"] = self._utf16.count_units(node_start, global_offset)
            region["globalOffsets"][name] = global_offset
        return region

    @override
    def locate_region(self, value: Json, location: str) -> Json:
        start = self._resolve_path(value.get("start"), value.get("startOffset"))
        end = self._resolve_path(value.get("end"), value.get("endOffset"))
        global_ranges = [] if start is None or end is None else [(start, end)]
        match value.get("globalOffsets"):
            case {"start": int(start), "end": int(end)}:
                global_ranges.append((start, end))
        if not global_ranges:
            raise InputError(
                f"{location}: a span is at {value.get('start')!r}, which the task's HTML does "
                "not have. Restore the HTML that was annotated."
            )
        ranges = [(self._convert_start(s), self._convert_end(e)) for s, e in global_ranges]
        # The editor's XPath offsets count an emoji once where it takes the emoji for hidden.
        stored_text = str(value.get("text"))
        matching = (r for r in ranges if matches_stored_text(self.text, r[0], r[1], stored_text))
        start, end = next(matching, ranges[0])
        return value | {"start": start, "end": max(start, end)}

    def _index_nodes(self, root: "LexborNode") -> dict[int, tuple[int, int]]:
        """Fill `_nodes`, and return the node index and global offset of each text node."""
        positions, chunks = {}, []
        ancestors: list[tuple[int | None, Counter[str]]] = [(None, Counter())]
        offset, is_after_text = 0, False
        for node, is_closing in traverse_tree(root, _is_removed_by_editor):
            parent_index, sibling_counts = ancestors[-1]
            name = _TEXT_STEP if node.is_text_node else str(node.tag).lower()
            # The text on both sides of a removed comment or script becomes one node.
            if not is_closing and not (is_after_text and node.is_text_node):
                sibling_counts[name] += 1
                self._nodes.append(_Node(parent_index, f"{name}[{sibling_counts[name]}]", offset))
            is_after_text = node.is_text_node
            if is_closing:
                ancestors.pop()
                continue
            if node.is_text_node:
                positions[node.mem_id] = (len(self._nodes) - 1, offset)
            else:
                ancestors.append((len(self._nodes) - 1, Counter()))
            chunks.append("\n" if name == "br" else node.text_content or "")
            offset += len(chunks[-1])
        self._utf16 = Utf16Index("".join(chunks))
        return positions

    def _format_path(self, node_index: int | None) -> str:
        steps = []
        while node_index is not None:
            node_index, step, _ = self._nodes[node_index]
            steps.append(f"/{step}")
        return "".join(reversed(steps))

    def _resolve_path(self, path: object, unit_offset: object) -> int | None:
        """Return the global offset of a position, or None if `path` does not exist."""
        if not isinstance(path, str) or not isinstance(unit_offset, int):
            return None
        node_index = None
        for step in path.lower().removeprefix("/").split("/"):
            if (node_index := self._index_by_step.get((node_index, step))) is None:
                return None
        assert node_index is not None
        return self._utf16.advance_offset(self._nodes[node_index].global_start, unit_offset)

    def _convert_start(self, global_offset: int) -> int:
        """Return the text offset. One in whitespace or hidden text moves to the next word."""
        index = bisect_right(self._runs, global_offset, key=attrgetter("global_end"))
        if index == len(self._runs):
            return len(self.text)
        run = self._runs[index]
        return run.start + max(global_offset - run.global_start, 0)

    def _convert_end(self, global_offset: int) -> int:
        """Return the text offset. One in whitespace or hidden text moves to the previous word."""
        index = bisect_left(self._runs, global_offset, key=attrgetter("global_start"))
        if index == 0:
            return 0
        run = self._runs[index - 1]
        return run.end - max(run.global_end - global_offset, 0)


def _is_removed_by_editor(element: "LexborNode") -> bool:
    if element.tag == "iframe":
        source = element.attrs.sget("src").replace("://www.", "://", 1)
        return not source.startswith(tuple(f"https://{host}/" for host in _VIDEO_HOSTS))
    return element.tag == "script"
