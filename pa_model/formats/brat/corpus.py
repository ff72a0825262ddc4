"""Reads the brat files of one source."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.brat.conventions import (
    ANNOTATION_SUFFIXES,
    CONFIGURATION_FILE,
    ENTITY_ONLY_COMMENT,
)
from pa_model.formats.brat.parser import parse_annotation_files
from pa_model.formats.context import ReadContext
from pa_model.formats.files import describe_source, open_source

_RELATION_LINE = re.compile(rb"(?:^|[\r\n])(?:\xef\xbb\xbf)?[ \t]*[RE*]\S*\s+\S+ +\S")


class BratCorpus:
    """The annotation files among `paths`, with their texts and configuration files."""

    def __init__(self, paths: Sequence[Path], context: ReadContext) -> None:
        self._context = context
        self._annotation_paths = [p for p in paths if p.suffix.lower() in ANNOTATION_SUFFIXES]
        self._paths_by_text: dict[Path, list[Path]] = {}
        for path in sorted(self._annotation_paths):
            self._paths_by_text.setdefault(path.with_suffix(".txt"), []).append(path)
        self.has_annotations = bool(self._annotation_paths)

    def owns_file(self, path: Path) -> bool:
        """Return whether `path` belongs to the corpus, and not to the reader of plain texts."""
        suffix = path.suffix.lower()
        if suffix == ".txt" and self._context.keep_unlabeled:
            return path in self._paths_by_text
        return self.has_annotations and suffix in (*ANNOTATION_SUFFIXES, ".txt", ".conf")

    def read_file(self, path: Path, document_id: str) -> Iterator[Document]:
        """Yield a document for a text's first annotation file. Other files yield nothing."""
        if path.suffix.lower() == ".txt" and path not in self._paths_by_text:
            self._context.notes.add_omission("text with no .ann file", str(path))
        paths = self._paths_by_text.get(path.with_suffix(".txt"), [])
        # A corpus that was converted to brat may still have its .a1 and .a2 files.
        paths = [p for p in paths if p.suffix.lower() == ".ann"] or paths
        if paths[:1] == [path]:
            builder = parse_annotation_files(paths, self._context)
            has_only_given_entities = paths[-1].suffix.lower() == ".a1"
            builder.has_relation_annotations = (
                self._has_relations
                and not has_only_given_entities
                and path not in self._entity_only_paths
            )
            yield builder.build_document(id=document_id)

    @cached_property
    def _has_relations(self) -> bool:
        return any(_RELATION_LINE.search(_read_bytes(path)) for path in self._annotation_paths)

    @cached_property
    def _entity_only_paths(self) -> set[Path]:
        return {
            directory / line.removeprefix(ENTITY_ONLY_COMMENT)
            for directory in {path.parent for path in self._annotation_paths}
            if (configuration := directory / CONFIGURATION_FILE).is_file()
            for line in _read_bytes(configuration).decode(errors="replace").splitlines()
            if line.startswith(ENTITY_ONLY_COMMENT)
        }


def list_annotation_files(path: Path) -> list[Path]:
    """Return the annotation files that have the directory and the stem of `path`."""
    candidates = (path.with_suffix(suffix) for suffix in ANNOTATION_SUFFIXES if path.name)
    return [candidate for candidate in candidates if candidate.is_file()]


def read_file(path: Path, document_id: str, context: ReadContext) -> Iterator[Document]:
    """Yield the document of one annotation file, or of the `.txt` file beside it."""
    if not (paths := list_annotation_files(path)):
        raise InputError(
            f"{describe_source(path)}: there is no .ann file. Give a brat directory or file."
        )
    return BratCorpus(paths, context).read_file(paths[0], document_id)


def _read_bytes(path: Path) -> bytes:
    with open_source(path) as file:
        return file.read()
