"""Decodes the records of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.files import decode_text
from pa_model.formats.notes import Notes, quote_text
from pa_model.formats.records import Record

_DECODER = json.JSONDecoder(strict=False)
_WHITESPACE = re.compile(r"\s*")
_ESCAPE_SEQUENCE = re.compile(
    r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<surrogate>ud[89a-f][0-9a-f]{2}))", re.IGNORECASE
)
# Only an array, or an indented object, starts like this. In JSON Lines a line is a whole value.
_MULTILINE_START = re.compile(r"\s*(?:\[|\{\s*$)")
_ENVELOPE_KEYS = ("documents", "tasks", "data", "PubTator3")


def decode_records(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[Record]:
    """Yield the objects of a JSON array, of JSON Lines, or of a concatenation of these.

    JSON Lines is decoded lazily, and a malformed line is a record error. Other layouts are held
    in memory as text, and a syntax error ends the file.
    """
    for location, value in _decode_lines(lines, source_name, context):
        for item_location, item in _unwrap_envelope(location, value, source_name):
            with context.handle_record_error():
                yield _build_record(item_location, item)


def _decode_lines(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[tuple[str, Any]]:
    remaining_lines = iter(lines)
    is_json_lines = source_name.lower().endswith((".jsonl", ".ndjson"))
    has_values = False
    for line_number, raw_line in enumerate(remaining_lines, 1):
        line = ""
        with context.handle_record_error():
            line = _decode_content(raw_line, source_name, line_number, context.notes)
        if has_values or not _MULTILINE_START.match(line):
            try:
                values = list(_decode_values(line.rstrip(), source_name, line_number))
            except InputError as error:
                if context.on_error is not None and (is_json_lines or has_values):
                    context.on_error(error)
                    continue
            else:
                has_values = has_values or bool(values)
                yield from values
                continue
        rest = b"".join(remaining_lines)
        content = line + _decode_content(rest, source_name, line_number + 1, context.notes)
        del raw_line, rest  # A large export would stay in memory twice.
        yield from _decode_values(content, source_name, line_number)


def _decode_values(
    content: str, source_name: str, first_line_number: int
) -> Iterator[tuple[str, Any]]:
    """Yield each top-level value, or each item of a top-level array, with its location."""
    line_number, line_offset, record_number = first_line_number, 0, 0
    offset = _skip_whitespace(content, 0)
    try:
        while offset < len(content):
            if content[offset] != "[":
                line_number += content.count("\n", line_offset, offset)
                line_offset = offset
                value, offset = _DECODER.raw_decode(content, offset)
                yield f"{source_name}, line {line_number}", value
            else:
                # Item by item, because a large export as one object tree takes gigabytes.
                offset = _skip_whitespace(content, offset + 1)
                while not content.startswith("]", offset):
                    value, offset = _DECODER.raw_decode(content, offset)
                    record_number += 1
                    yield f"{source_name}, record {record_number}", value
                    offset = _skip_item_separator(content, offset)
                offset += 1
            offset = _skip_whitespace(content, offset)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source_name}, line {first_line_number + error.lineno - 1}, column {error.colno}: "
            f"not valid JSON ({error.msg}). Correct it there, or export the file again if it is "
            "truncated. For plain text, pass --format lines."
        ) from None
    except (RecursionError, ValueError) as error:
        raise InputError(
            f"{source_name}, line {line_number}: this JSON cannot be read ({error})."
        ) from None


def _skip_whitespace(content: str, offset: int) -> int:
    match = _WHITESPACE.match(content, offset)
    return match.end() if match else offset


def _skip_item_separator(content: str, offset: int) -> int:
    offset = _skip_whitespace(content, offset)
    if content.startswith(",", offset):
        return _skip_whitespace(content, offset + 1)
    if not content.startswith("]", offset):
        raise json.JSONDecodeError("Expecting ',' or ']'", content, offset)
    return offset


def _unwrap_envelope(location: str, value: Any, source_name: str) -> list[tuple[str, Any]]:
    """Return the items of an API response such as `{"documents": [...]}`, or else `value`."""
    if isinstance(value, dict) and "text" not in value:
        for key in _ENVELOPE_KEYS:
            if isinstance(items := value.get(key), list):
                return [(f"{source_name}, record {n}", item) for n, item in enumerate(items, 1)]
    return [(location, value)]


def _build_record(location: str, value: object) -> Record:
    if isinstance(value, str):
        return Record(location, {"text": value})
    if not isinstance(value, dict):
        raise InputError(
            f"{location}: {quote_text(json.dumps(value))} is not a record. Write each one as an "
            'object, such as {"text": "..."}.'
        )
    return Record(location, value)


def _decode_content(data: bytes, source_name: str, line_number: int, notes: Notes) -> str:
    """Decode UTF-8 and replace lone surrogates, which JSON can escape but UTF-8 cannot encode."""
    content, line_offset = decode_text(data, source_name, line_number), 0

    def replace_escape(match: re.Match[str]) -> str:
        nonlocal line_number, line_offset
        if not match["surrogate"]:
            return match[0]
        line_number += content.count("\n", line_offset, match.start())
        line_offset = match.start()
        location = f"{source_name}, line {line_number}"
        notes.add_repair("lone surrogate replaced by U+FFFD", location, match[0])
        return r"\ufffd"

    return _ESCAPE_SEQUENCE.sub(replace_escape, content)
