"""Validates the texts that a model is given."""

from collections.abc import Iterable, Iterator

from pa_model.document import Document
from pa_model.errors import InputError


def convert_to_documents(texts: Iterable[str | Document]) -> Iterator[Document]:
    """Yield a document for each text.

    Raises:
        InputError: `texts` is a single text, or an item is not a string of valid Unicode.
    """
    if isinstance(texts, str | Document):
        raise InputError("`extract` takes a list of texts; pass `[text]` for a single one")
    for index, text in enumerate(texts):
        try:
            document = text if isinstance(text, Document) else Document(text=text)
            document.text.encode()
        except ValueError as error:
            raise InputError(
                f"text {index} is not a string of valid Unicode; remove or repair it"
            ) from error
        yield document
