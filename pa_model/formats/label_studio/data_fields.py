"""Finds the field of a task's `data` that was annotated. An export has no labeling config."""

from pa_model.formats.offsets import find_nearest_occurrence, matches_stored_text
from pa_model.formats.records import Json
from pa_model.formats.text_fields import select_text_field


def collect_fields(data: Json) -> Json:
    """Return the fields of `data`. A nested one is named `outer.inner`, as in a config."""
    fields = dict(data)
    for outer, value in data.items():
        if isinstance(value, dict):
            fields |= {f"{outer}.{inner}": item for inner, item in collect_fields(value).items()}
    return fields


def collect_texts(data: Json) -> dict[str, str]:
    """Return those of `collect_fields` that are strings."""
    return {name: value for name, value in collect_fields(data).items() if isinstance(value, str)}


def find_annotated_field(
    texts: dict[str, str], spans: list[Json], requested_name: str | None, location: str
) -> tuple[str, object]:
    """Return the name of the text that `spans` match, and the `to_name` of the spans on it.

    Raises:
        InputError: The field is ambiguous, or `requested_name` does not exist.
    """
    spans_by_tag: dict[str, list[Json]] = {}
    for span in spans:
        spans_by_tag.setdefault(str(span.get("to_name")), []).append(span)
    if requested_name is not None or len(texts) < 2:
        name = select_text_field(list(texts), requested_name, location)
    else:
        names = {_find_best_text(texts, own, tag, location) for tag, own in spans_by_tag.items()}
        name = select_text_field(sorted(names), None, location) if len(names) > 1 else names.pop()
    if len(spans_by_tag) > 1:
        spans = max(spans_by_tag.values(), key=lambda own: count_matching_spans(texts[name], own))
    return name, spans[0].get("to_name")


def count_matching_spans(text: str, spans: list[Json]) -> tuple[int, int]:
    """Return how many spans have their stored text at their offsets, and how many near them."""
    exact_count = nearby_count = 0
    for span in spans:
        match span.get("value"):
            case {"start": int(start), "end": int(end), "text": str(stored_text)}:
                exact_count += matches_stored_text(text, start, end, stored_text)
                nearby_count += find_nearest_occurrence(text, start, stored_text) is not None
    return exact_count, nearby_count


def _find_best_text(texts: dict[str, str], spans: list[Json], tag: str, location: str) -> str:
    counts = {name: count_matching_spans(text, spans) for name, text in texts.items()}
    best_counts = max(counts.values())
    names = [name for name in counts if counts[name] == best_counts]
    if tag in names:
        return tag
    return names[0] if len(names) == 1 else select_text_field(names, None, location)
