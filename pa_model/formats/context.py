"""The options and error handling that every reader shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pa_model.errors import InputError
from pa_model.formats.notes import Notes


@dataclass(frozen=True)
class ReadContext:
    """The arguments of `stream_documents`, which documents them."""

    notes: Notes
    format: str | None = None
    keep_unlabeled: bool = False
    text_field: str | None = None
    ignore_annotations: bool = False
    on_error: Callable[[InputError], None] | None = None
    encoding: str | None = None

    @contextmanager
    def handle_record_error(self) -> Iterator[None]:
        """Pass an `InputError` of the block to `on_error`, or raise it if there is no handler."""
        try:
            yield
        except InputError as error:
            if self.on_error is None:
                raise
            self.on_error(error)
