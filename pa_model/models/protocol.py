"""The interface that every model type implements."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from pa_model.document import Document, Entity, Relation


class Model(Protocol):
    """Predicts entities and relations. Threads may share an instance."""

    @property
    def preset(self) -> str | None:
        """The preset that the model was trained with, if it was trained."""

    @property
    def entity_labels(self) -> list[str]: ...

    @property
    def relation_labels(self) -> list[str]: ...

    @property
    def symmetric_labels(self) -> tuple[str, ...]:
        """The relation labels that have no direction."""

    @property
    def trained_on(self) -> frozenset[str]:
        """The `hash_text` of each text that the model or an ancestor trained or validated on."""

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> list[Document]:
        """Return one predicted document for each text, in order. See `Extractor.extract`."""

    def compute_attention(self, document: Document, relation: Relation) -> list[Entity]:
        """Return the words around `relation`, each with its attention weight as the score."""

    def save(self, directory: str | Path, /) -> None:
        """Write a directory that `load_model` reads."""
