"""Infers the field and the attributes of an export's `<HyperText>` or `<Paragraphs>` tag."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pa_model.errors import InputError
from pa_model.formats.label_studio.content import TaskContent
from pa_model.formats.label_studio.data_fields import collect_fields, count_matching_spans
from pa_model.formats.label_studio.object_tags import ObjectTag, ObjectType, is_object_list
from pa_model.formats.records import Json
from pa_model.formats.text_fields import list_string_fields, select_text_field


class ShownField(NamedTuple):
    """A field of a task's `data`, and the tag that shows it."""

    name: str
    tag: ObjectTag = ObjectTag()

    def parse_content(self, data: Json, location: str) -> TaskContent:
        try:
            return self.tag.parse_content(collect_fields(data)[self.name])
        except InputError as error:
            raise InputError(f"{location}: {error}. Correct the field {self.name!r}.") from None


def find_markup_field(
    data: Json, spans: list[Json], requested_name: str | None, location: str
) -> ShownField | None:
    """Return the field and tag under which most `spans` match, or None if no field is markup.

    Raises:
        InputError: The field is ambiguous, or `requested_name` does not exist.
    """
    is_paragraphs = str(spans[0]["value"].get("start")).isdigit()
    candidates = list((list_paragraph_fields if is_paragraphs else _list_html_fields)(data))
    if not candidates:
        return None
    match_counts = {field: _count_matches(field, data, spans) for field in candidates}
    if requested_name is None:
        best_count = max(match_counts.values())
        candidates = [field for field in candidates if match_counts[field] == best_count]
    names = list(dict.fromkeys(field.name for field in candidates))
    if requested_name is None and spans[0].get("to_name") in names:
        requested_name = spans[0]["to_name"]
    name = select_text_field(names, requested_name, location)
    return max((field for field in candidates if field.name == name), key=match_counts.__getitem__)


def list_paragraph_fields(data: Json) -> Iterator[ShownField]:
    """Yield each way to show a field as `<Paragraphs>`, with the default attributes first."""
    for name, value in collect_fields(data).items():
        if is_object_list(value):
            for key in sorted(list_string_fields(value[0]), key=lambda key: key != "text"):
                for is_sorted in (False, True):
                    tag = ObjectTag(
                        ObjectType.PARAGRAPHS, text_key=key, is_sorted_by_time=is_sorted
                    )
                    yield ShownField(name, tag)


def _list_html_fields(data: Json) -> Iterator[ShownField]:
    fields = collect_fields(data)
    names = list_string_fields(fields)
    for name in [name for name in names if "<" in fields[name]] or names:
        for is_inline in (False, True):
            yield ShownField(name, ObjectTag(ObjectType.HYPERTEXT, is_inline=is_inline))


def _count_matches(field: ShownField, data: Json, spans: list[Json]) -> tuple[int, int]:
    content, located = field.parse_content(data, ""), []
    for span in spans:
        with suppress(InputError):
            value = content.locate_region(span["value"], "")
            located.append({"value": value | {"text": span["value"].get("text")}})
    return count_matching_spans(content.text, located)
