"""Renders an HTML tree as plain text, and records which text node each character came from."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_BLOCK_TAGS = frozenset(
    """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol p
    pre section summary table td th tr ul""".split()  # noqa: SIM905
)
_INVISIBLE_TAGS = frozenset(
    """annotation audio canvas datalist desc iframe noembed noframes noscript object rp rt script
    select style template textarea title video""".split()  # noqa: SIM905
)
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
# Words with one whitespace character between them, which rendering maps one to one.
_WORD_SEQUENCE = re.compile(r"[^ \t\n\r\f]+(?:[ \t\n\r\f][^ \t\n\r\f]+)*")
_PREFORMATTED_SEQUENCE = re.compile(r"\S(?:.*\S)?", re.DOTALL)
_WHITESPACE_TO_SPACE = str.maketrans("\t\n\r\f", "    ")
_SEPARATORS = ("", " ", "\n", "\n\n")
_SPACE, _LINE_BREAK, _PARAGRAPH_BREAK = 1, 2, 3


class TextRun(NamedTuple):
    """Consecutive characters of the rendered text that are consecutive in one text node."""

    start: int
    end: int
    node_id: int
    """The text node's `mem_id`."""
    node_offset: int


def parse_html(html: str | bytes) -> "LexborNode":
    """Return the body of a page, parsed as a browser does. Bytes are decoded as they declare."""
    from selectolax.lexbor import LexborHTMLParser

    parser = LexborHTMLParser(html, encoding=isinstance(html, bytes), scripting=True)
    root = parser.body or parser.root  # A page of frames has no body.
    assert root is not None
    return root


def traverse_tree(
    root: "LexborNode", is_excluded: Callable[["LexborNode"], bool]
) -> Iterator[tuple["LexborNode", bool]]:
    """Yield the text nodes and elements under `root`, each with whether it is being closed.

    An element is yielded when it opens and when it closes. It is iterative, as unclosed tags nest
    deeper than Python's recursion limit.
    """
    ancestors: list[LexborNode] = []
    node = root.first_child
    while node is not None or ancestors:
        if node is None:
            node = ancestors.pop()
            yield node, True
        elif node.is_text_node:
            yield node, False
        elif node.is_element_node and not is_excluded(node):
            yield node, False
            ancestors.append(node)
            node = node.first_child
            continue
        node = node.next


def render_text(root: "LexborNode") -> tuple[str, list[TextRun]]:
    """Return the visible text, with a blank line between blocks, and its runs in order."""
    chunks: list[str] = []
    runs: list[TextRun] = []
    separator = length = preformatted_depth = 0
    for node, is_closing in traverse_tree(root, _is_invisible):
        tag = node.tag
        if tag in _BLOCK_TAGS:
            separator = _PARAGRAPH_BREAK
            preformatted_depth += (tag == "pre") * (-1 if is_closing else 1)
        elif tag == "br" and not is_closing:
            separator = _LINE_BREAK if separator < _LINE_BREAK else _PARAGRAPH_BREAK
        elif content := node.text_content:
            pattern, end = _PREFORMATTED_SEQUENCE if preformatted_depth else _WORD_SEQUENCE, 0
            # Pages make vertical space with paragraphs of a no-break space.
            for match in () if content.isspace() else pattern.finditer(content):
                prefix = _SEPARATORS[max(separator, match.start() > end)] if runs else ""
                words = match[0] if preformatted_depth else match[0].translate(_WHITESPACE_TO_SPACE)
                chunks += (prefix, words)
                length += len(prefix) + len(words)
                runs.append(TextRun(length - len(words), length, node.mem_id, match.start()))
                separator, end = 0, match.end()
            if end < len(content):
                is_new_line = preformatted_depth and "\n" in content[end:]
                separator = max(separator, _LINE_BREAK if is_new_line else _SPACE)
    return "".join(chunks), runs


def _is_invisible(element: "LexborNode") -> bool:
    attributes = element.attrs
    return (
        element.tag in _INVISIBLE_TAGS
        or "hidden" in attributes
        or _HIDDEN_STYLE.search(attributes.sget("style")) is not None
    )
