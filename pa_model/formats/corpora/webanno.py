"""WebAnno TSV 3, which WebAnno and INCEpTION export: one document, with a row for each token."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.context import ReadContext
from pa_model.formats.corpora.segments import SegmentedText
from pa_model.formats.corpora.webanno_layers import (
    FIRST_LAYER_COLUMN,
    Layer,
    LayerKind,
    parse_layers,
)
from pa_model.formats.lines import Line, decode_lines
from pa_model.formats.notes import quote_text

_TEXT_PREFIX = "#Text="
_ROW_START = re.compile(r"\d+-\d+(?P<subtoken>\.\d+)?\t(?P<offset>\d{1,12})-\d+\t")
_ESCAPE = re.compile(r"\\(->|[\\\[\]|_;*tnrfb])")
_CONTROL_CHARACTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_STACKED_VALUE = re.compile(r"(?:\\.|[^|])+")
_ID_SUFFIX = re.compile(r"\[(\d+)\]$")
_RELATION_SOURCE = re.compile(r"(?P<row>[\d.-]+)(?:\[(?P<head_id>\d+)_(?P<tail_id>\d+)\])?")
_NO_ANNOTATION, _NO_VALUE, _NO_ID = "_", "*", "0"


class _Row(NamedTuple):
    """A token or a part of one, with its offsets in the rebuilt text."""

    start: int
    end: int
    cells: list[str]


def read_webanno(
    lines: Iterable[bytes], source_name: str, context: ReadContext
) -> Iterator[Document]:
    """Yield the file's document, with its entity layers and the relation layers on them."""
    all_lines = list(decode_lines(lines, source_name))
    layers = list(parse_layers([line.text for line in all_lines if line.text.startswith("#T_")]))
    column_count = layers[-1].last_column + 1 if layers else FIRST_LAYER_COLUMN
    text, rows = _parse_body(all_lines, column_count, source_name)
    if not layers:
        yield Document(text=text)
        return
    builder = DocumentBuilder(text, source_name, context.notes, has_relation_annotations=False)
    keys_by_layer: dict[str, dict[str, list[Hashable]]] = {}
    for layer in layers:
        if layer.holds_entities:
            keys_by_layer[layer.name] = _add_entities(layer, rows, builder)
            if layer.has_slots:
                context.notes.add_omission("WebAnno slot features", source_name, layer.short_name)
        elif layer.kind is LayerKind.RELATION and layer.base_layer in keys_by_layer:
            builder.has_relation_annotations = True
            builder.relations += _parse_relations(layer, rows, keys_by_layer[layer.base_layer])
        else:
            description = "WebAnno layer of chains, morphology or syntax"
            context.notes.add_omission(description, source_name, layer.short_name)
    yield builder.build_document()


def _parse_body(lines: list[Line], column_count: int, source_name: str) -> tuple[str, list[_Row]]:
    """Return the text and its rows. Tokens are searched for, since offsets count UTF-16 units."""
    segments, rows = SegmentedText(), []
    sentence, sentence_start, token_start, token_end, token_offset = "", None, 0, 0, 0
    surrogate_count = 0
    for is_text, group in groupby(lines, lambda line: line.text.startswith(_TEXT_PREFIX)):
        if is_text:
            surrogate_count += sum(character > "\uffff" for character in sentence)
            parts = (line.text.removeprefix(_TEXT_PREFIX).rstrip("\t") for line in group)
            sentence, sentence_start, token_end = _unescape_text("\n".join(parts)), None, 0
            continue
        for number, line in group:
            if not line.strip() or line.startswith("#"):
                continue
            location, cells = f"{source_name}, line {number}", line.split("\t")
            if not (row_start := _ROW_START.match(line)) or len(cells) < column_count:
                raise InputError(
                    f"{location}: {quote_text(line)} is not a WebAnno TSV row with the header's "
                    f"{column_count} columns. Correct the line, or export the document again."
                )
            token, offset = _unescape_text(cells[2]), int(row_start["offset"])
            if sentence_start is None:
                sentence_start = segments.append_segment(sentence, offset - surrogate_count)
            if row_start["subtoken"]:
                start = token_start + _count_code_points(
                    sentence[token_start:token_end], offset - token_offset
                )
            elif (start := sentence.find(token, token_end)) >= 0:
                token_start, token_end, token_offset = start, start + len(token), offset
            else:
                raise InputError(
                    f"{location}: the token {quote_text(token)} is not in the #Text line above it. "
                    "Correct the line, or export the WebAnno document again."
                )
            rows.append(_Row(sentence_start + start, sentence_start + start + len(token), cells))
    return segments.join_text(), rows


def _add_entities(
    layer: Layer, rows: list[_Row], builder: DocumentBuilder
) -> dict[str, list[Hashable]]:
    """Add the layer's spans, and return the keys of those on each row, by the row's id."""
    label_column = _select_label_column(layer, rows)
    if label_column and len(layer.list_label_columns()) > 1:
        detail = f"{layer.short_name}, {layer.features[label_column - layer.first_column]}"
        builder.notes.add_warning("one of several features, as the label", builder.location, detail)
    entities: dict[Hashable, RawEntity] = {}
    keys_by_row: dict[str, list[Hashable]] = {}
    for start, end, cells in rows:
        for index, item in enumerate(_split_stack(cells[label_column or layer.first_column])):
            value, span_id = _parse_value(item)
            key = (layer.name, span_id or (cells[0], index))
            label = value if label_column else layer.short_name
            if key in entities and builder.text[entities[key].end : start].strip():
                # Some converters number the spans of each sentence from 1.
                builder.entities.append(entities.pop(key))
            entity = entities.setdefault(key, RawEntity(key, start, end, label))
            entities[key] = entity._replace(
                start=min(entity.start, start), end=max(entity.end, end)
            )
            keys_by_row.setdefault(cells[0], []).append(key)
    builder.entities += entities.values()
    return keys_by_row


def _parse_relations(
    layer: Layer, rows: list[_Row], keys_by_row: dict[str, list[Hashable]]
) -> Iterator[RawRelation]:
    """Yield the relations, each of which is on its tail's row and names its head's row."""

    def resolve_key(row_id: str, span_id: str | None) -> Hashable:
        if span_id not in (None, _NO_ID):
            return layer.base_layer, span_id
        return keys_by_row.get(row_id, [row_id])[0]

    label_column = _select_label_column(layer, rows)
    for _, _, cells in rows:
        labels = _split_stack(cells[label_column]) if label_column else []
        for item, label in zip_longest(
            _split_stack(cells[layer.last_column]), labels, fillvalue=""
        ):
            source = _RELATION_SOURCE.fullmatch(item)
            yield RawRelation(
                resolve_key(source["row"], source["head_id"]) if source else item,
                resolve_key(cells[0], source["tail_id"] if source else None),
                _parse_value(label)[0] if label_column else layer.short_name,
            )


def _select_label_column(layer: Layer, rows: list[_Row]) -> int | None:
    """Return the first candidate column that has a value, or None if the layer has no feature."""
    candidates = layer.list_label_columns()
    with_values = (
        column
        for column in candidates
        if any(_parse_value(item)[0] for row in rows for item in _split_stack(row.cells[column]))
    )
    return next(with_values, candidates[0] if candidates else None)


def _split_stack(cell: str) -> list[str]:
    return [] if cell == _NO_ANNOTATION else _STACKED_VALUE.findall(cell)


def _parse_value(item: str) -> tuple[str | None, str | None]:
    """Return the value and the disambiguation id of an item such as `ORG[3]`."""
    match = _ID_SUFFIX.search(item)
    value = item[: match.start()] if match else item
    return None if value == _NO_VALUE else _unescape_text(value), match[1] if match else None


def _unescape_text(text: str) -> str:
    return _ESCAPE.sub(lambda match: _CONTROL_CHARACTERS.get(match[1], match[1]), text)


def _count_code_points(text: str, utf16_length: int) -> int:
    """Return how many characters the first `utf16_length` UTF-16 units of `text` encode."""
    return len(text.encode("utf-16-le")[: 2 * max(utf16_length, 0)].decode("utf-16-le", "ignore"))
