"""Escapes users' text so that a terminal displays it instead of interpreting it."""

import re

# C0 and C1 controls, line separators, bidirectional overrides and isolates, and lone surrogates.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def escape_control_characters(text: str) -> str:
    """Return `text` on one line, with each control character as its Python escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_json_controls(json_text: str) -> str:
    """Return one line of JSON with the same value. Encoders escape only the C0 controls."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)


def escape_terminal_output(text: str) -> str:
    """Return `text` with control characters escaped, except tabs and line ends."""
    parts = re.split(r"(\r?\n|\t)", text)
    parts[::2] = map(escape_control_characters, parts[::2])
    return "".join(parts)
