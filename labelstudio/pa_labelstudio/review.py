"""Counts the edits that predictions need, and finds relations that lack a label."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel

from pa_model.document import Document
from pa_model.evaluation.matching import match_documents

_EXCERPT_LENGTH = 160


class UnlabeledRelations(BaseModel):
    task_id: str
    excerpt: str
    count: int


def count_edits(
    submitted: Sequence[Document], suggested: Sequence[Document], symmetric: Collection[str] = ()
) -> int:
    """Count the entities and relations to add or delete to turn `suggested` into `submitted`."""
    return sum(
        len(result.false_positives) + len(result.false_negatives)
        for match in match_documents(submitted, suggested, symmetric=symmetric)
        for result in (match.entities, match.relations)
    )


def find_unlabeled_relations(documents: Sequence[Document]) -> list[UnlabeledRelations]:
    """List the tasks with relations that lack a label, unless no relation has one."""
    if not any(relation.label for document in documents for relation in document.relations):
        return []
    return [
        UnlabeledRelations(task_id=str(document.id), excerpt=_get_excerpt(document), count=count)
        for document in documents
        if (count := sum(relation.label is None for relation in document.relations))
    ]


def _get_excerpt(document: Document) -> str:
    return document.text[:_EXCERPT_LENGTH] + "…" * (len(document.text) > _EXCERPT_LENGTH)
