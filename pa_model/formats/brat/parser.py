"""Parses the annotation files of one text."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from urllib.parse import unquote

from pa_model.errors import InputError
from pa_model.formats.brat.conventions import decode_relation_label
from pa_model.formats.builder import DocumentBuilder, RawEntity, RawRelation
from pa_model.formats.context import ReadContext
from pa_model.formats.files import read_text, split_lines
from pa_model.formats.notes import quote_text

_TEXT_BOUND = re.compile(
    r"(?P<id>T\S*)\s+(?P<label>[^\t]+?) +(?P<offsets>\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)"
    r"(?: *\t(?P<text>.*)| +(?P<text_after_space>.*))?"
)
_IGNORED_TYPES = {"A": "attribute", "M": "attribute", "N": "normalization", "#": "annotator's note"}


def parse_annotation_files(paths: Sequence[Path], context: ReadContext) -> DocumentBuilder:
    """Return a builder with the annotations of `paths`, over the `.txt` file beside them.

    Raises:
        InputError: The text is missing, or a line is malformed.
    """
    path, notes = paths[-1], context.notes
    text_path = path.with_suffix(".txt")
    if not text_path.is_file():
        raise InputError(f"{path}: its text is missing. Put {text_path.name} beside it.")
    builder = DocumentBuilder(read_text(text_path, context.encoding), str(path), notes)
    relations: list[RawRelation] = []
    trigger_by_event: dict[Hashable, str] = {}
    equivalences: list[list[str]] = []
    lines = (_read_annotation_lines(p, builder.text, context.encoding) for p in paths)
    for location, line in chain.from_iterable(lines):
        annotation_id, *words = line.split()
        match annotation_id[0], words:
            case "T", _ if text_bound := _TEXT_BOUND.fullmatch(line):
                builder.entities.append(_parse_entity(text_bound, builder, location))
            # BioNLP 2016 writes binary relations as events without a trigger.
            case "R" | "E", [label, head, tail, *_] if _is_relation(annotation_id, words):
                if head.startswith("Arg2:"):
                    head, tail = tail, head
                keys = _parse_target(head), _parse_target(tail)
                relations.append(RawRelation(*keys, decode_relation_label(label)))
            case "E", [trigger, *arguments] if all(":" in word for word in words):
                trigger_by_event[annotation_id] = _parse_target(trigger)
                relations += [
                    RawRelation(annotation_id, _parse_target(argument), _parse_role(argument))
                    for argument in arguments
                ]
            case "*", [_, _, *_]:
                equivalences.append(words)
            case prefix, _ if prefix in _IGNORED_TYPES:
                notes.add_omission(f"brat {_IGNORED_TYPES[prefix]}", location)
            case _:
                raise InputError(
                    f"{location}: {quote_text(line)} is not a brat annotation. "
                    "Correct or remove the line."
                )

    def resolve_event(key: Hashable) -> Hashable:
        return trigger_by_event.get(key, key)

    starts = {entity.key: entity.start for entity in builder.entities}
    for label, *members in equivalences:
        # As brat displays them: each member is linked to the next one in the text.
        members.sort(key=lambda key: starts.get(resolve_event(key), len(builder.text)))
        relations += [
            RawRelation(*keys, decode_relation_label(label)) for keys in pairwise(members)
        ]
    builder.relations = [
        RawRelation(resolve_event(r.head), resolve_event(r.tail), r.label) for r in relations
    ]
    return builder


def _read_annotation_lines(
    path: Path, text: str, encoding: str | None
) -> Iterator[tuple[str, str]]:
    """Yield each annotation with its location. Some tools write a stored text on several lines."""
    lines = split_lines(read_text(path, encoding))
    line_by_id: dict[str, str] = {}
    index = 0
    while index < len(lines):
        line, index = lines[index].lstrip(), index + 1
        location = f"{path}, line {index}"
        if (text_bound := _TEXT_BOUND.fullmatch(line)) and ";" not in text_bound["offsets"]:
            start, end = map(int, text_bound["offsets"].split())
            first, *rest = split_lines(text[start:end])
            if rest and first == text_bound["text"] and lines[index : index + len(rest)] == rest:
                line, index = " ".join([line, *rest]), index + len(rest)
        if line.startswith(("T", "E")) and line_by_id.setdefault(line.split()[0], line) != line:
            raise InputError(f"{location}: {line.split()[0]} is defined twice. Rename one.")
        if line:
            yield location, line


def _parse_entity(line: re.Match[str], builder: DocumentBuilder, location: str) -> RawEntity:
    fragments = sorted(tuple(map(int, pair.split())) for pair in line["offsets"].split(";"))
    start, end = fragments[0][0], max(fragment[1] for fragment in fragments)
    stored_text = line["text"] or line["text_after_space"]
    # brat splits a span at every line break; only a gap that contains words changes the span.
    if any(builder.text[left[1] : right[0]].strip() for left, right in pairwise(fragments)):
        joined = "".join(builder.text[slice(*fragment)] for fragment in fragments)
        if sorted("".join((stored_text or "").split())) == sorted("".join(joined.split())):
            stored_text = None
        description = "discontinuous span joined across its gap"
        builder.notes.add_repair(description, location, quote_text(joined))
    elif len(fragments) > 1:
        description = "discontinuous span with only whitespace in its gaps, as one span"
        builder.notes.add_warning(description, location)
    return RawEntity(line["id"], start, end, unquote(line["label"]), stored_text)


def _is_relation(annotation_id: str, words: list[str]) -> bool:
    is_event = annotation_id[0] == "E" and (":" in words[0] or len(words) > 3)
    return not is_event and ":" in words[1] and ":" in words[2]


def _parse_target(argument: str) -> str:
    return argument.rpartition(":")[2]


def _parse_role(argument: str) -> str:
    """Return an argument's role without the number that brat adds to repeats, as in Theme2."""
    role = argument.rpartition(":")[0]
    return unquote(role if re.fullmatch(r"(?i)arg\d+", role) else role.rstrip("0123456789"))
