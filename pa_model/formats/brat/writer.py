"""Writes documents as a brat directory."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pa_model.document import Document
from pa_model.formats.brat.conventions import CONFIGURATION_FILE, ENTITY_ONLY_COMMENT, encode_label
from pa_model.formats.files import write_text
from pa_model.formats.notes import Notes

_LINE_CONTENT = re.compile(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_SAFE_FILE_NAME = re.compile(r"\w[\w.-]{0,49}")


def write_directory(documents: Sequence[Document], directory: Path, notes: Notes) -> None:
    """Create `directory`. Unannotated documents get no `.ann` file."""
    directory.mkdir()
    configuration = list(_serialize_configuration(documents))
    for name, document in zip(_choose_file_names(documents), documents, strict=True):
        # A reader removes one leading U+FEFF as a byte order mark.
        prefix = "\ufeff" if document.text.startswith("\ufeff") else ""
        write_text(directory / f"{name}.txt", [prefix, document.text])
        if document.annotated:
            write_text(directory / f"{name}.ann", _serialize_annotations(document))
            if not document.has_relation_annotations:
                configuration.append(f"{ENTITY_ONLY_COMMENT}{name}.ann\n")
        if document.meta:
            notes.add_omission("meta, which brat cannot hold", f"{name}.txt")
    write_text(directory / CONFIGURATION_FILE, configuration)


def _choose_file_names(documents: Sequence[Document]) -> list[str]:
    """Return the ids, if all are safe and distinct as file names; otherwise numbers."""
    names = ["" if document.id is None else str(document.id) for document in documents]
    are_distinct = len({name.casefold() for name in names}) == len(names)
    if are_distinct and all(map(_SAFE_FILE_NAME.fullmatch, names)):
        return names
    return [str(number).zfill(len(str(len(names)))) for number in range(1, len(names) + 1)]


def _serialize_annotations(document: Document) -> Iterator[str]:
    for number, entity in enumerate(document.entities, 1):
        fragments = list(_LINE_CONTENT.finditer(document.text, entity.start, entity.end))
        offsets = ";".join(f"{fragment.start()} {fragment.end()}" for fragment in fragments)
        offsets = offsets or f"{entity.start} {entity.end}"
        stored_text = " ".join(fragment[0] for fragment in fragments)
        yield f"T{number}\t{encode_label(entity.label)} {offsets}\t{stored_text}\n"
    for number, relation in enumerate(document.relations, 1):
        arguments = f"Arg1:T{relation.head + 1} Arg2:T{relation.tail + 1}"
        yield f"R{number}\t{encode_label(relation.label)} {arguments}\n"


def _serialize_configuration(documents: Sequence[Document]) -> Iterator[str]:
    entity_types = {encode_label(e.label) for document in documents for e in document.entities}
    relation_types = {encode_label(r.label) for document in documents for r in document.relations}
    yield "[entities]\n"
    yield from (f"{name}\n" for name in sorted(entity_types))
    yield "\n[relations]\n<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>\n"
    yield from (f"{name}\tArg1:<ENTITY>, Arg2:<ENTITY>\n" for name in sorted(relation_types))
    yield "\n[events]\n\n[attributes]\n"
