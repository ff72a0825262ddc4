"""Selects the field or column that holds a record's text."""

from collections.abc import Sequence

from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.records import Json, Record

_CONVENTIONAL_NAMES = ("text", "sentence", "content", "body")


def select_text_field(names: Sequence[str], requested_name: str | None, location: str) -> str:
    """Return `requested_name`, else the conventionally named field, else the only candidate.

    Raises:
        InputError: There is no such field, or there are several candidates.
    """
    if requested_name is None and "text" in names:
        return "text"
    name_list = ", ".join(map(repr, names[:20]))
    if requested_name is not None:
        if requested_name not in names:
            raise InputError(
                f"{location}: there is no text field {requested_name!r}. "
                f"Give --text-field one of: {name_list}."
            )
        return requested_name
    candidates = (
        [name for name in names if name.strip().lower() == "text"]
        or [name for name in names if is_conventional_name(name)]
        or [name for name in names if name.strip().lower() != "id"]
    )
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise InputError(f'{location}: there is no text. Put it in a field named "text".')
    raise InputError(
        f'{location}: the text could be in any of {name_list}. Name its field "text", or pass '
        "--text-field."
    )


def find_text_field(record: Record, context: ReadContext) -> str:
    """Return the name of the record's text field. Raises as `select_text_field` does."""
    if context.text_field is None and "text" in record.fields:
        return "text"
    return select_text_field(list_string_fields(record.fields), context.text_field, record.location)


def rename_text_field(fields: Json, name: str) -> Json:
    """Return `fields` with `name` renamed to "text", and another "text" to "original_text"."""
    if name == "text":
        return fields
    renamed = {key: value for key, value in fields.items() if key != name}
    if "text" in renamed:
        renamed["original_text"] = renamed["text"]
    return {**renamed, "text": fields[name]}


def warn_if_inferred(name: str, location: str, context: ReadContext) -> None:
    if context.text_field is None and not is_conventional_name(name):
        description = "the only field that could be the text, as the text"
        context.notes.add_warning(description, location, name)


def list_string_fields(fields: Json) -> list[str]:
    return [name for name, value in fields.items() if isinstance(value, str)]


def is_conventional_name(name: str) -> bool:
    return name.strip().lower() in _CONVENTIONAL_NAMES
