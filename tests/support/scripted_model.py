"""A model whose predictions a test writes."""

from pa_model import Document, Entity, Relation
from pa_model.hashing import hash_text


class ScriptedModel:
    """Predicts `documents` for their texts, with one score. It also passes for a teacher."""

    unsupported_labels = ()
    symmetric_labels = ()

    def __init__(self, documents, score=0.9, trained_on=()):
        self._by_text = {document.text: document for document in documents}
        self._score = score
        self.trained_on = frozenset(hash_text(document.text) for document in trained_on)
        self.entity_labels = sorted({e.label for d in documents for e in d.entities})
        self.relation_labels = sorted({r.label for d in documents for r in d.relations})
        self.call_count = 0

    def with_annotations(self, documents):
        return self

    def log_unsupported_labels(self):
        pass

    def extract(self, texts, *, keep_entities=False):
        self.call_count += 1
        documents = [Document(text=text) if isinstance(text, str) else text for text in texts]
        return [self._predict_document(document, keep_entities) for document in documents]

    def _predict_document(self, document, keep_entities):
        script = self._by_text.get(document.text, Document(text=document.text))
        spans = [(e.start, e.end, e.label) for e in script.entities]
        entities = [Entity(start=s, end=e, label=label, score=self._score) for s, e, label in spans]
        if keep_entities and document.entities:
            entities = document.entities
        indices = {(e.start, e.end, e.label): index for index, e in enumerate(entities)}
        relations = [
            Relation(head=head, tail=tail, label=r.label, score=self._score)
            for r in script.relations
            if (head := indices.get(spans[r.head])) is not None
            and (tail := indices.get(spans[r.tail])) is not None
        ]
        return Document(
            text=document.text,
            entities=entities,
            relations=relations,
            uncertainty=script.uncertainty,
        )


def reverse_relations(documents):
    return [
        d.model_copy(
            update={
                "relations": [
                    Relation(head=r.tail, tail=r.head, label=r.label) for r in d.relations
                ]
            }
        )
        for d in documents
    ]


def truncate_entities(documents, label=None):
    """Return the documents with each entity, or each that has `label`, one character short."""

    def truncate_entity(entity):
        is_selected = label in (None, entity.label)
        return entity.model_copy(update={"end": entity.end - 1}) if is_selected else entity

    return [
        d.model_copy(update={"entities": list(map(truncate_entity, d.entities))}) for d in documents
    ]
