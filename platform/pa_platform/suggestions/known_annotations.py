"""Which annotations the teacher and the dictionary know."""

from collections.abc import Sequence

from pa_model.document import Document

MAX_KNOWN_ANNOTATIONS = 2000
MAX_KNOWN_CHARACTERS = 200_000
"""These bound the cost of each refresh. Beyond them, the tagger knows far more."""


def select_known_annotations(annotations: Sequence[Document]) -> list[Document]:
    """Return the latest of `annotations`, for `Teacher.with_annotations`."""
    known, character_count = [], 0
    for annotation in reversed(annotations[-MAX_KNOWN_ANNOTATIONS:]):
        if character_count >= MAX_KNOWN_CHARACTERS:
            break
        known.append(annotation)
        character_count += len(annotation.text)
    return known[::-1]
