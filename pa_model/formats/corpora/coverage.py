"""Infers what a file annotates, for formats that cannot tell "none" from "not annotated"."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from pa_model.document import Document
from pa_model.formats.records import SAMPLE_SIZE


def unset_unannotated_fields(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield `documents`, without the annotation fields that are empty in all sampled ones."""
    remaining = iter(documents)
    sample = list(islice(remaining, SAMPLE_SIZE))
    unused = [n for n in ("entities", "relations") if not any(getattr(d, n) for d in sample)]
    for document in chain(sample, remaining):
        names = document.model_fields_set - {n for n in unused if not getattr(document, n)}
        yield Document.model_construct(**{name: getattr(document, name) for name in names})
