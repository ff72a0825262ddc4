"""The base class of the teachers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from pathlib import Path
from typing import Self

from pa_model.document import Document, Entity, Relation
from pa_model.hashing import hash_text
from pa_model.labels import LabelSet
from pa_model.models.inputs import convert_to_documents
from pa_model.models.manifest import TeacherManifest
from pa_model.models.storage import write_model_directory

logger = logging.getLogger(__name__)


class Teacher(ABC):
    """A model that a label set defines. See `Model` for the methods."""

    preset = None

    def __init__(self, labels: LabelSet) -> None:
        self.labels = labels
        self.entity_labels = sorted(labels.entities)
        self.relation_labels = sorted(labels.relations)
        self.symmetric_labels = tuple(n for n, r in labels.relations.items() if r.symmetric)
        self.annotations: list[Document] = []
        self.trained_on: frozenset[str] = frozenset()

    @property
    def unsupported_labels(self) -> list[str]:
        """The entity and relation labels that this teacher never predicts."""
        return []

    def log_unsupported_labels(self) -> None:
        if labels := self.unsupported_labels:
            logger.info("The teacher cannot help with: %s", ", ".join(labels))

    def with_annotations(self, documents: Iterable[Document]) -> Self:
        """Return a teacher that uses these annotations, and shares networks and caches."""
        teacher = copy(self)
        teacher.annotations = [document for document in documents if document.annotated]
        teacher.trained_on = frozenset(hash_text(d.text) for d in teacher.annotations)
        teacher._reset_learned_state()
        return teacher

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> list[Document]:
        documents = list(convert_to_documents(texts))
        inputs = [
            Document(
                text=d.text, entities=[e.model_copy(update={"score": None}) for e in d.entities]
            )
            if keep_entities and d.annotated
            else Document(text=d.text)
            for d in documents
        ]
        return [
            _complete_prediction(predicted, document)
            for predicted, document in zip(self._predict_documents(inputs), documents, strict=True)
        ]

    def compute_attention(self, document: Document, relation: Relation) -> list[Entity]:
        return []

    def save(self, directory: str | Path) -> None:
        manifest = TeacherManifest(labels=self.labels, annotations=self.annotations)
        with write_model_directory(Path(directory), manifest):
            pass

    @abstractmethod
    def _predict_documents(self, documents: Sequence[Document]) -> list[Document]:
        """Return scored predictions. A document that is `annotated` keeps its entities.

        A result that is not `annotated` means that the teacher failed on that document. With
        given entities, a failure is the input document with an `uncertainty` of 1.
        """

    @abstractmethod
    def _reset_learned_state(self) -> None:
        """Replace what was derived from `annotations`. The original's objects must not change."""


def _complete_prediction(predicted: Document, source: Document) -> Document:
    if not predicted.annotated or predicted.uncertainty == 1:
        fields = {"id": source.id, "uncertainty": 1.0, "meta": source.meta}
        return predicted.model_copy(update=fields)
    entities = [
        entity.model_copy(update={"text": source.text[entity.start : entity.end]})
        for entity in predicted.entities
    ]
    scores = [e.score for e in entities] + [r.score for r in predicted.relations]
    expected_errors = sum(min(score, 1 - score) for score in scores if score is not None)
    return Document(
        id=source.id,
        text=source.text,
        entities=entities,
        relations=predicted.relations,
        uncertainty=expected_errors / (1 + expected_errors),
        meta=source.meta,
    )
