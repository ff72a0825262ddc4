"""A model whose errors a test chooses."""

from pa_model.hashing import hash_text


class StubModel:
    """Returns the gold documents that it is given, except for the configured errors."""

    def __init__(self, reversed_documents=(), omitted_fields=(), trained_on=(), symmetric=()):
        self.trained_on = frozenset(hash_text(document.text) for document in trained_on)
        self.symmetric_labels = tuple(symmetric)
        self._reversed_texts = {document.text for document in reversed_documents}
        self._omitted_fields = dict.fromkeys(omitted_fields, ())

    def extract(self, documents):
        return [
            self._predict_document(d).model_copy(update=self._omitted_fields) for d in documents
        ]

    def _predict_document(self, document):
        if document.text not in self._reversed_texts:
            return document
        relations = [
            r.model_copy(update={"head": r.tail, "tail": r.head}) for r in document.relations
        ]
        return document.model_copy(update={"relations": relations})
