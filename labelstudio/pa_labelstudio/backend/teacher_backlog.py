"""Passes a bulk import to the local teacher in chunks, so that it keeps answering meanwhile.

To learn from an annotation, the teacher runs its networks on the text. For hundreds of new ones
that takes minutes, and its next prediction would wait for all of them.
"""

import time
from collections.abc import Sequence

from pa_model.document import Document
from pa_model.labels import LocalTeacherConfig
from pa_model.models.teachers.teacher import Teacher
from pa_platform.grouping import group_by_cost

MAX_IMMEDIATE_ANNOTATIONS = 5
MIN_CHUNK_CHARACTERS = 600
_FAST_CHUNK_SECONDS = 1
"""A faster chunk came from the teacher's cache, so the next one is twice as long."""


class TeacherBacklog:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher
        self._is_slow = isinstance(teacher.labels.teacher, LocalTeacherConfig)
        self._learned_ids: frozenset[object] = frozenset()
        self._chunk_characters = MIN_CHUNK_CHARACTERS

    def select_annotations(self, annotations: Sequence[Document]) -> list[Document]:
        """Return those of `annotations` that the teacher can use without a long delay."""
        learned = [document for document in annotations if document.id in self._learned_ids]
        if self._is_slow and len(annotations) - len(learned) > MAX_IMMEDIATE_ANNOTATIONS:
            return learned
        self._learned_ids = frozenset(document.id for document in annotations)
        return list(annotations)

    def learn_chunk(self, annotations: Sequence[Document]) -> bool:
        """Fit the teacher to the latest annotations that it lacks. Return False if it has all."""
        unlearned = [d for d in reversed(annotations) if d.id not in self._learned_ids]
        chunks = group_by_cost(unlearned, lambda d: len(d.text), self._chunk_characters)
        if not (chunk := next(chunks, None)):
            return False
        start_time, ids = time.monotonic(), self._learned_ids.union(d.id for d in chunk)
        teacher = self._teacher.with_annotations(d for d in annotations if d.id in ids)
        # It fits lazily: to the entities on the first of these, and to the relations on the second.
        example = max(chunk, key=lambda document: len(document.relations))
        teacher.extract([example.text, example], keep_entities=True)
        character_count = sum(len(document.text) for document in chunk)
        is_fast = time.monotonic() - start_time < _FAST_CHUNK_SECONDS
        self._chunk_characters = max(
            2 * character_count if is_fast else character_count // 2,
            MIN_CHUNK_CHARACTERS,
        )
        self._learned_ids |= ids
        return True
