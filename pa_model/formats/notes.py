"""A log of what was repaired or left out while reading or writing documents."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pa_model.escaping import escape_control_characters


class Notes:
    """Repairs, omissions and warnings, grouped by kind, each with its file and record.

    Args:
        max_locations: How many locations to store for each kind; None stores all. Counts are
            always complete, so a limit bounds the memory of a long stream.
    """

    def __init__(self, max_locations: int | None = None) -> None:
        self.by_kind: dict[str, list[str]] = {}
        self._counts: Counter[str] = Counter()
        self._max_locations = max_locations

    def add_repair(self, description: str, location: str, detail: str = "") -> None:
        """Record that the input at `location` was corrected."""
        self._add_note(f"repaired: {description}", location, detail)

    def add_omission(self, description: str, location: str, detail: str = "") -> None:
        """Record that the input at `location` is not in the output."""
        self._add_note(f"left out: {description}", location, detail)

    def add_warning(self, description: str, location: str, detail: str = "") -> None:
        """Record that the input at `location` was kept, but may not mean what was intended."""
        self._add_note(f"kept: {description}", location, detail)

    def __len__(self) -> int:
        return self._counts.total()

    def summary(self, examples: int | None = 3) -> str:
        """Return each kind with its count and its first `examples` locations (None: all)."""
        lines = []
        for kind, count in sorted(self._counts.items()):
            lines += [f"{kind}: {count:,}", *format_list(self.by_kind[kind][:examples], count)]
        return "\n".join(map(escape_control_characters, lines))

    def _add_note(self, kind: str, location: str, detail: str) -> None:
        self._counts[kind] += 1
        locations = self.by_kind.setdefault(kind, [])
        if self._max_locations is None or len(locations) < self._max_locations:
            locations.append(f"{location} ({detail})" if detail else location)


class RelocatedNotes(Notes):
    """Passes each note to `target`, with `relocate` applied to its location."""

    def __init__(self, target: Notes, relocate: Callable[[str], str]) -> None:
        super().__init__()
        self._target = target
        self._relocate = relocate

    def _add_note(self, kind: str, location: str, detail: str) -> None:
        self._target._add_note(kind, self._relocate(location), detail)


def format_list(items: Sequence[str], total_count: int) -> list[str]:
    """Return an indented line for each item, and one that counts the rest of `total_count`."""
    lines = [f"  {item}" for item in items]
    remaining_count = total_count - len(items)
    return [*lines, f"  and {remaining_count:,} more"] if remaining_count else lines


@contextmanager
def collect_notes(notes: Notes | None) -> Iterator[Notes]:
    """Yield `notes`, or if it is None, new notes whose summary is issued as a warning."""
    collected = Notes() if notes is None else notes
    yield collected
    if notes is None and collected:
        warnings.warn(collected.summary(), stacklevel=4)


def quote_text(text: str, max_length: int = 40) -> str:
    """Return users' text for a message: quoted, escaped and truncated to `max_length`."""
    return repr(text if len(text) <= max_length else text[: max_length - 1] + "…")
