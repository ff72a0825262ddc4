"""The public interface to a model."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pa_model.document import Document
from pa_model.filtering import filter_by_score, validate_min_score
from pa_model.models.loading import load_model
from pa_model.models.protocol import Model

if TYPE_CHECKING:
    import torch


class Extractor:
    """Finds entities and relations in raw text. Threads may share an instance."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def load(cls, folder: str | Path, device: "str | torch.device | None" = None) -> Self:
        """Load a saved model.

        Args:
            folder: The directory that `save`, `arcloop train --out` or `arcloop export` wrote,
                or a label file, which gives the teacher.
            device: A torch device. The default is a GPU if there is one, else the CPU.

        Raises:
            ModelError: There is no model, or it is damaged or has a newer format.
        """
        return cls(load_model(folder, device))

    def save(self, folder: str | Path) -> None:
        """Write the model to a new or empty directory, or replace the model in it.

        Raises:
            StorageError: The directory holds other files, or cannot be written.
        """
        self.model.save(folder)

    @property
    def entity_labels(self) -> list[str]:
        return self.model.entity_labels

    @property
    def relation_labels(self) -> list[str]:
        return self.model.relation_labels

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False, min_score: float = 0
    ) -> list[Document]:
        """Return one predicted document for each text, in order.

        Args:
            texts: Strings or documents. A document's `id` and `meta` are carried over.
            keep_entities: If true, a document that has entities keeps them, in the given order
                and without scores, and only its relations are predicted.
            min_score: Entities and relations that score below it are dropped, as are the
                relations of a dropped entity.

        Raises:
            InputError: `texts` is a single text, an item is not a string of valid Unicode, or
                `min_score` is not from 0 to 1.
        """
        validate_min_score(min_score)
        documents = self.model.extract(texts, keep_entities=keep_entities)
        return [filter_by_score(d, min_score) for d in documents] if min_score else documents
