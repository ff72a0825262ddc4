"""All terminal output. Results go to standard output, and notices to standard error.

Labels, ids and file names are users' text, so control characters are escaped here.
"""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from copy import copy

from rich.console import Console
from rich.table import Column, Table

from pa_model.escaping import escape_control_characters

_LOGGED_PACKAGES = ("pa_model", "pa_platform", "pa_serve", "pa_labelstudio", "pa_cli")
_MIN_FIRST_COLUMN_WIDTH = 26

# Users' text may look like markup or emoji codes, and must stay text.
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_lines(lines: Iterable[str]) -> None:
    """Print each string as exactly one line of standard output."""
    for line in lines:
        print(escape_control_characters(line))
    sys.stdout.flush()


def print_json(value: object) -> None:
    """Print `value` as one line of ASCII JSON."""
    print(json.dumps(value), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is aligned left, and the others right."""
    first, *others = map(escape_control_characters, headers)
    table = Table(
        Column(first, overflow="fold", min_width=_MIN_FIRST_COLUMN_WIDTH),
        *(Column(header, overflow="fold", justify="right") for header in others),
        box=None,
    )
    for row in rows:
        table.add_row(*(escape_control_characters(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def print_error(error: Exception) -> None:
    """Print the message of `error` to standard error."""
    stderr.print(_escape_message(f"error: {error}"))


def configure_logging() -> None:
    """Send the log records of arcloop's packages, from INFO up, to standard error."""
    for package in _LOGGED_PACKAGES:
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers = [_ConsoleHandler()]
        logger.propagate = False


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A newline in a format string, or in the argument of a bare "%s", is the caller's layout.
        if isinstance(record.args, tuple) and record.msg != "%s":
            arguments = tuple(map(_escape_argument, record.args))
            record = copy(record)
            record.args = arguments
        stderr.print(_escape_message(self.format(record)))


def _escape_argument(argument: object) -> object:
    return escape_control_characters(argument) if isinstance(argument, str) else argument


def _escape_message(message: str) -> str:
    """Escape `message`, and indent its continuation lines so that none can pass for a record."""
    first, *others = map(escape_control_characters, message.split("\n"))
    return "\n  ".join([first, *others])
