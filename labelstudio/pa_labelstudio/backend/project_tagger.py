"""A project's champion as a source of suggestions."""

from collections.abc import Iterable

from pa_labelstudio.labeling_config import Label, LabelingConfig, LabelKind
from pa_model.document import Document
from pa_serve.batching import extract_documents_blocking
from pa_serve.model_cache import LoadedModel


class ProjectTagger:
    """A `SourceModel` that has the project's current label names, and runs in the batcher.

    Args:
        loaded_model: The champion.
        config: Resolves the champion's labels, including those that were renamed since.
    """

    def __init__(self, loaded_model: LoadedModel, config: LabelingConfig) -> None:
        self._loaded_model, self._config, model = loaded_model, config, loaded_model.model
        self._model_entity_labels = self._map_labels(LabelKind.ENTITY, model.entity_labels)
        self.entity_labels = list(self._model_entity_labels)
        self.relation_labels = list(self._map_labels(LabelKind.RELATION, model.relation_labels))
        self.trained_on = model.trained_on

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> list[Document]:
        documents = [Document(text=text) if isinstance(text, str) else text for text in texts]
        inputs = [
            self._convert_to_model_labels(d) if keep_entities else Document(text=d.text)
            for d in documents
        ]
        predicted = extract_documents_blocking(self._loaded_model, inputs)
        return list(map(self._config.resolve_labels, predicted))

    def _map_labels(self, kind: LabelKind, model_labels: Iterable[str]) -> dict[str, str]:
        """Return the model's name for each label of the project that it knows."""
        tags = {name: self._config.tags.get(Label(kind, name)) for name in model_labels}
        return {tag.name: name for name, tag in tags.items() if tag}

    def _convert_to_model_labels(self, document: Document) -> Document:
        entities = [
            e.model_copy(update={"label": self._model_entity_labels.get(e.label, e.label)})
            for e in document.entities
        ]
        return Document(text=document.text, entities=entities)
