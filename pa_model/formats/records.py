"""Records, which are JSON objects or table rows, and the base class of their readers."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.unknown_annotations import check_unknown_annotations, has_endpoint_keys

Json = dict[str, Any]

SAMPLE_SIZE = 1_000
"""How many of a file's first records settle what one record cannot."""

_RELATION_FIELD_NAME = re.compile(r"relation|^(?:rels|arcs|triples|triplets)$", re.IGNORECASE)


def _coerce_to_mapping(value: object) -> object:
    return value if isinstance(value, dict) else {} if value is None else {"meta": value}


Meta = Annotated[Json, BeforeValidator(_coerce_to_mapping)]


class Record(NamedTuple):
    location: str
    fields: Json


class RecordSchema(BaseModel):
    """The fields that a format's records must have. Others are kept in `extra_fields`."""

    model_config = ConfigDict(extra="allow", defer_build=True, coerce_numbers_to_str=True)

    format_name: ClassVar[str | None] = None
    """Names the format in errors."""

    @classmethod
    def parse_fields(cls, fields: object, location: str) -> Self:
        """Validate `fields`. Raises an `InputError` that names the first invalid one."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
            cause = (
                "is missing"
                if problem["type"] == "missing"
                else f"is {json.dumps(problem['input'], default=str)[:40]}. "
                + re.sub(r" or instance of \w+", "", problem["msg"])
            )
            if cls.format_name:
                location = f"{location}, read as {cls.format_name}"
            raise InputError(
                f"{location}: {path.lstrip('.') or 'an item'} {cause}. Correct the record, or name "
                "the file's format with --format."
            ) from None

    @property
    def extra_fields(self) -> Json:
        return self.model_extra or {}


class RecordReader(ABC):
    """Converts the records of one format, in one file, to documents.

    Args:
        context: The caller's options.
        sample: The file's first records, for decisions that one record cannot settle.
    """

    annotation_fields: ClassVar[tuple[str, ...]] = ()
    """The optional fields that `ignore_annotations` removes before a record is parsed."""

    def __init__(self, context: ReadContext, sample: Sequence[Record]) -> None:
        self.context = context
        self.notes = context.notes
        self.sample = sample

    @abstractmethod
    def matches_record(self, fields: Json) -> bool:
        """Return whether a record with these fields is in this format."""

    @abstractmethod
    def parse_record(self, record: Record) -> Document | None:
        """Return the record's document, or None if it has none yet. Raises `InputError`."""

    def read_records(self, records: Iterable[Record]) -> Iterator[Document]:
        """Yield the documents of consecutive records in this format."""
        for location, fields in records:
            if self.context.ignore_annotations:
                fields = {k: v for k, v in fields.items() if k not in self.annotation_fields}
            with self.context.handle_record_error():
                if (document := self.parse_record(Record(location, fields))) is not None:
                    if document.meta:
                        _check_unread_fields(document, Record(location, fields), self.context)
                    yield document


def is_nested_list(value: object) -> bool:
    """Return whether `value` is a list of objects or of lists, as annotations are."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _check_unread_fields(document: Document, record: Record, context: ReadContext) -> None:
    """Raise `InputError` if a field of `record` that became `meta` holds annotations."""
    unread_fields = {name: value for name, value in document.meta.items() if name in record.fields}
    if not document.annotated:
        check_unknown_annotations(unread_fields, record.location, context)
    elif not document.relations and not context.ignore_annotations:
        for name, value in unread_fields.items():
            if is_nested_list(value) and (
                _RELATION_FIELD_NAME.search(name) or has_endpoint_keys(value[0])
            ):
                raise InputError(
                    f"{record.location}: the field {name!r} seems to hold relations, which would "
                    'be lost. Give them as "relations" in arcloop\'s format, or move it into '
                    '"meta".'
                )
