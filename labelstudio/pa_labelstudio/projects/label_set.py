"""The labels and the teacher of a connected project."""

from pydantic import BaseModel

from pa_labelstudio.labeling_config import parse_label_set
from pa_labelstudio.projects.connection import Connection
from pa_model.labels import LabelSet
from pa_platform.settings import Settings


def resolve_label_set(connection: Connection, label_config: str, settings: Settings) -> LabelSet:
    """Return the labeling config's labels. A field that the label file sets has that value.

    Only a label file can name an LLM, so no edit in Label Studio sends text anywhere.

    Raises:
        InputError: `label_config` is not supported.
    """
    configured, given = parse_label_set(label_config), connection.labels
    if given is None:
        return LabelSet.model_validate(dict(configured) | {"teacher": settings.teacher})
    entities = {
        name: _override_fields(label, given.entities.get(name))
        for name, label in configured.entities.items()
    }
    relations = {}
    for name, label in configured.relations.items():
        relation = _override_fields(label, given.relations.get(name))
        head, tail = (
            tuple(n for n in end if n in entities) for end in (relation.head, relation.tail)
        )
        relations[name] = relation.model_copy(update={"head": head, "tail": tail})
    return LabelSet(entities=entities, relations=relations, teacher=given.teacher)


def _override_fields[Label: BaseModel](configured: Label, given: Label | None) -> Label:
    return configured.model_copy(update={field: value for field, value in given or () if value})
