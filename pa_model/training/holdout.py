"""Divides the documents into a training set and a validation set."""

from collections.abc import Collection, Sequence

from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.hashing import hash_annotation, hash_text
from pa_model.splits import Split, assign_split

MIN_VALIDATION_ITEMS = 30
"""With fewer held-out relations (or entities) than this, their scores are mostly noise."""


def split_validation_set(
    documents: Sequence[Document],
    dev: Sequence[Document] | None,
    previous_annotation_hashes: Collection[str] = (),
) -> tuple[list[Document], list[Document]]:
    """Return the annotated documents to train on, and those to validate on.

    With `dev=None`, documents are held out by their hash if there are enough. The validation set
    excludes each document whose text is in the training set or whose hash is in
    `previous_annotation_hashes`.

    Raises:
        InputError: No document of `dev` is annotated.
    """
    documents = [document for document in documents if document.annotated]
    if dev is None:
        documents, dev = _split_by_hash(documents, previous_annotation_hashes)
    if dev and not any(document.annotated for document in dev):
        raise InputError("no dev document is annotated; give annotated ones, or no dev data")
    text_hashes = {hash_text(document.text) for document in documents}
    return documents, [
        document
        for document in dev
        if document.annotated
        and hash_text(document.text) not in text_hashes
        and hash_annotation(document) not in previous_annotation_hashes
    ]


def _split_by_hash(
    documents: list[Document], previous_annotation_hashes: Collection[str]
) -> tuple[list[Document], list[Document]]:
    splits = [(document, assign_split(document.text) is Split.VALIDATION) for document in documents]
    trained_labels = {label for d, held_out in splits if not held_out for label in _get_labels(d)}
    training: list[Document] = []
    validation: list[Document] = []
    for document, is_held_out in splits:
        # Holding out a document must not remove a rare label from the training set.
        is_held_out = (
            is_held_out
            and _get_labels(document) <= trained_labels
            and hash_annotation(document) not in previous_annotation_hashes
        )
        (validation if is_held_out else training).append(document)
    has_relations = any(document.relations for document in documents)
    item_count = sum(len(d.relations if has_relations else d.entities) for d in validation)
    if item_count >= MIN_VALIDATION_ITEMS and len(training) >= 4 * len(validation):
        return training, validation
    return documents, []


def _get_labels(document: Document) -> set[str | None]:
    return {entity.label for entity in document.entities} | {r.label for r in document.relations}
