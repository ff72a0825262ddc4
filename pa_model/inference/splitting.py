"""The first stage of prediction: documents to words and windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from pa_model.document import Document
from pa_model.inference.tables import DocumentGroup, SpanTable
from pa_model.schema import UNKNOWN_TYPE, Schema
from pa_model.text.segmentation import Segmentation
from pa_model.text.windows import cut_windows

GROUP_CHARACTERS = 200_000
"""The approximate amount of text that is sorted into batches, and kept encoded, at once."""


def group_documents(documents: Iterable[Document]) -> Iterator[list[Document]]:
    group: list[Document] = []
    character_count = 0
    for document in documents:
        group.append(document)
        character_count += len(document.text) + 1
        if character_count >= GROUP_CHARACTERS:
            yield group
            group, character_count = [], 0
    if group:
        yield group


def split_documents(
    documents: list[Document],
    segmentation: Segmentation,
    schema: Schema,
    window_size: int,
    keep_entities: bool,
) -> DocumentGroup:
    tokens: list[str] = []
    character_starts: list[int] = []
    character_ends: list[int] = []
    boundaries: list[int] = []
    windows: list[tuple[int, int, int]] = []
    entities: list[tuple[int, int, int, int]] = []
    max_boundary = segmentation.max_window_boundary
    for index, document in enumerate(documents):
        text, offset = segmentation.split_text(document.text), len(tokens)
        tokens += text.tokens
        character_starts += text.words.starts
        character_ends += text.words.ends
        boundaries += text.boundaries
        for start, end in cut_windows(text.boundaries, window_size, max_boundary):
            windows.append((offset + start, offset + end, index))
        for entity in document.entities if keep_entities else ():
            start, end = text.words.get_word_range(entity.start, entity.end)
            type_id = schema.type_ids.get(entity.label, UNKNOWN_TYPE)
            entities.append((index, offset + start, offset + end, type_id))
    window_columns = np.array(windows, dtype=int).reshape(-1, 3)
    owners, starts, ends, type_ids = np.array(entities, dtype=int).reshape(-1, 4).T
    return DocumentGroup(
        documents=documents,
        has_given_entities=np.array([keep_entities and d.annotated for d in documents], bool),
        given_entities=SpanTable(owners, starts, ends, type_ids, np.full(len(entities), np.nan)),
        tokens=tokens,
        character_starts=np.array(character_starts, dtype=int),
        character_ends=np.array(character_ends, dtype=int),
        boundaries=np.array(boundaries, dtype=int),
        windows=window_columns[:, :2],
        window_documents=window_columns[:, 2],
    )
