"""Decodes token tags in the IOB1, IOB2, BIOES, BILOU, BMES and IO schemes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

OUTSIDE_TAG = "O"

_PREFIXED_TAG = re.compile(r"(?P<position>[BIESULM])(?:[-_](?P<label>\S.*))?")
_SUFFIXED_TAG = re.compile(r"(?P<label>\S+)[-_](?P<position>[BI])")
_STARTING_POSITIONS = ("B", "S", "U")
_ENDING_POSITIONS = ("E", "L", "S", "U")


class TaggedSpan(NamedTuple):
    """A range of tokens, end exclusive. `label` is None for tags such as a bare `B`."""

    start: int
    end: int
    label: str | None


def parse_tag(tag: str) -> tuple[str, str | None] | None:
    """Return the position letter and the label of a tag such as `B-ORG`, or None."""
    match = _PREFIXED_TAG.fullmatch(tag) or _SUFFIXED_TAG.fullmatch(tag)
    return (match["position"], match["label"]) if match else None


def is_iob_sequence(values: Iterable[object]) -> bool:
    """Return whether all values are `O` or tags with a position, with an `O` and a typed tag."""
    remaining = set()
    for value in values:
        if not isinstance(value, str) or (value != OUTSIDE_TAG and not parse_tag(value)):
            return False
        remaining.add(value)
    return OUTSIDE_TAG in remaining and any(len(value) > 1 for value in remaining)


def decode_tags(tags: Sequence[str]) -> list[TaggedSpan]:
    """Return the spans of one sentence, as `conlleval` finds them.

    An `I` tag that continues nothing starts a span. A tag without a position is an `I` tag.
    """
    spans: list[TaggedSpan] = []
    is_open = False
    for index, tag in enumerate(tags):
        if tag == OUTSIDE_TAG:
            is_open = False
            continue
        position, label = parse_tag(tag) or ("I", tag)
        if is_open and position not in _STARTING_POSITIONS and spans[-1].label == label:
            spans[-1] = TaggedSpan(spans[-1].start, index + 1, label)
        else:
            spans.append(TaggedSpan(index, index + 1, label))
        is_open = position not in _ENDING_POSITIONS
    return spans
