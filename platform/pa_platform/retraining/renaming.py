"""Maps the predictions of a model that was trained before a label was renamed."""

from collections.abc import Mapping

from pa_model.document import Document


def collect_labels(document: Document) -> set[str]:
    """Return the entity and relation labels that occur in `document`."""
    return {entity.label for entity in document.entities} | {
        relation.label for relation in document.relations if relation.label
    }


def rename_labels(document: Document, renamed_labels: Mapping[str, str]) -> Document:
    """Return `document` with each label that is a key of `renamed_labels` replaced by its value."""
    if renamed_labels.keys().isdisjoint(collect_labels(document)):
        return document
    return document.model_copy(
        update={
            field: [
                item.model_copy(update={"label": renamed_labels.get(item.label, item.label)})
                for item in items
            ]
            for field in ("entities", "relations")
            if (items := getattr(document, field))
        }
    )
