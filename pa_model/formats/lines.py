"""Decodes a stream of UTF-8 into numbered lines, whatever its line terminator."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pa_model.formats.files import decode_text


class Line(NamedTuple):
    number: int
    text: str


def decode_lines(chunks: Iterable[bytes], source_name: str) -> Iterator[Line]:
    """Yield each line without its terminator. Raises `InputError` for invalid UTF-8."""
    # Iterating over a binary file does not split at a lone CR.
    lines = (line for chunk in chunks for line in chunk.splitlines())
    for number, line in enumerate(lines, 1):
        yield Line(number, decode_text(line, source_name, number))
