"""Rebuilds a text from segments whose offsets are known, but not the whitespace between them."""

MAX_GAP = 1_000


class SegmentedText:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self.length = 0

    def append_segment(self, text: str, offset: int) -> int:
        """Append `text` at `offset`, after spaces, and return its actual offset.

        That differs if `offset` leaves no gap after the previous segment, or one over `MAX_GAP`.
        """
        min_gap = 1 if self._parts and not self._parts[-1][-1:].isspace() else 0
        gap = offset - self.length
        gap = gap if min_gap <= gap <= MAX_GAP else min_gap
        self._parts += [" " * gap, text]
        self.length += gap + len(text)
        return self.length - len(text)

    def join_text(self) -> str:
        return "".join(self._parts)
