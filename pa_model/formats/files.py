"""Reads and writes text without newline translation, which would shift every offset."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from pa_model.errors import InputError

STANDARD_STREAM = Path("-")

_PREFIX_BYTES = 8
# A byte order mark, or else four Latin-1 characters. UTF-32's mark starts with UTF-16's.
_WIDE_ENCODINGS = (
    (re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"), "utf-32"),
    (re.compile(rb"\xff\xfe|\xfe\xff"), "utf-16"),
    (re.compile(rb"(?:[^\0]\0){4}"), "utf-16-le"),
    (re.compile(rb"(?:\0[^\0]){4}"), "utf-16-be"),
)


def describe_source(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Open a file, or standard input for "-". Raises `InputError` if it cannot be read."""
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None


@contextmanager
def open_source(path: Path, encoding: str | None = None) -> Iterator[BinaryIO]:
    """Open a text file as a stream of UTF-8. A file that needs transcoding is loaded whole.

    Raises:
        InputError: The file cannot be read, or as `transcode_to_utf8` does.
    """
    with open_binary(path) as file:
        prefix = _peek_bytes(file)
        if encoding is None and not _detect_wide_encoding(prefix):
            yield file
        else:
            yield io.BytesIO(transcode_to_utf8(file.read(), describe_source(path), encoding))


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_source(path, encoding) as file:
        return decode_text(file.read(), describe_source(path))


def transcode_to_utf8(content: bytes, source_name: str, encoding: str | None) -> bytes:
    """Convert `content` from `encoding`, unless it is evidently UTF-8, UTF-16 or UTF-32.

    So one `encoding` reads a directory that mixes legacy files with Unicode ones.

    Raises:
        InputError: `encoding` is unknown, or `content` is not valid in it.
    """
    if encoding is not None:
        _check_encoding(encoding)
    encoding = _detect_wide_encoding(content) or encoding
    if encoding is None or _is_evidently_utf8(content):
        return content
    try:
        return content.decode(encoding).encode()
    except UnicodeError as error:
        raise InputError(
            f"{source_name}: this is not {encoding} text ({error}). Name its encoding with "
            "--encoding, or save the file as UTF-8."
        ) from None


def decode_text(content: bytes, source_name: str, first_line_number: int = 1) -> str:
    """Decode UTF-8 and remove a leading byte order mark. Raises `InputError` if it is invalid."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = first_line_number + error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{source_name}, line {line_number}: this is not UTF-8 text. Name its encoding, such "
            "as --encoding cp1252 for Western European Windows, or save the file as UTF-8."
        ) from None


def split_lines(text: str) -> list[str]:
    """Split at CR and LF only. `str.splitlines` also splits at form feeds and U+2028."""
    return re.split(r"\r\n|\r|\n", text)


def write_text(path: Path, chunks: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)


def _peek_bytes(file: BinaryIO) -> bytes:
    if isinstance(file, io.BufferedReader):
        return file.peek(_PREFIX_BYTES)
    position = file.tell()
    prefix = file.read(_PREFIX_BYTES)
    file.seek(position)
    return prefix


def _detect_wide_encoding(content: bytes) -> str | None:
    return next((name for pattern, name in _WIDE_ENCODINGS if pattern.match(content)), None)


def _is_evidently_utf8(content: bytes) -> bool:
    """ASCII is no evidence, since ISO-2022 and UTF-16 can consist of ASCII bytes."""
    if content.isascii() or b"\0" in content:
        return False
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding!r} is not a text encoding. Use a name such as cp1252, "
            "latin-1, shift_jis or gb18030."
        ) from None
