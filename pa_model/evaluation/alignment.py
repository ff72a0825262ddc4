"""Finds the prediction of each gold document in a file that any tool may have written."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, takewhile

from pa_model.document import Document, Entity
from pa_model.errors import InputError

_QUOTED_LENGTH = 40


def align_predictions(
    gold: Sequence[Document], predictions: Sequence[Document], source: str
) -> list[Document]:
    """Return the prediction of each gold document, with the gold's text, in the gold's order.

    Documents are matched by text. If the texts differ only in whitespace, as after tokenization,
    offsets are converted. Among the predictions of a repeated text, the id decides, then the order.

    Args:
        gold: The reference documents.
        predictions: In any order. Those of other texts are ignored.
        source: Names the predictions in errors.

    Raises:
        InputError: A gold document has no prediction, or several that cannot be told apart.
    """
    gold_texts = {document.text for document in gold}
    equal_texts = gold_texts.intersection(prediction.text for prediction in predictions)

    def get_key(text: str) -> tuple[bool, str]:
        return (True, text) if text in equal_texts else (False, "".join(text.split()))

    candidates_by_key = defaultdict(list)
    for prediction in predictions:
        candidates_by_key[get_key(prediction.text)].append(prediction)
    keys = [get_key(document.text) for document in gold]
    if unmatched := [index for index, key in enumerate(keys) if key not in candidates_by_key]:
        raise InputError(
            f"{source} has no prediction for {len(unmatched):,} of the {len(gold):,} gold "
            f"documents. {_describe_mismatch(gold, unmatched[0], predictions)} Documents are "
            "matched by their text. Predict on the gold's texts, and write a record for each, "
            "even if it has no entities."
        )
    indices_by_key = defaultdict(list)
    for index, key in enumerate(keys):
        indices_by_key[key].append(index)
    aligned: dict[int, Document] = {}
    for key, indices in indices_by_key.items():
        selected = _select_predictions([gold[i] for i in indices], candidates_by_key[key])
        if selected is None:
            raise InputError(
                f"{source} has {len(candidates_by_key[key])} predictions that differ for the text "
                f"of {_name_document(gold, indices[0])}. Keep one for each gold document, or give "
                "them the gold's ids."
            )
        aligned |= {
            i: _convert_offsets(p, gold[i].text) for i, p in zip(indices, selected, strict=True)
        }
    return [aligned[index] for index in range(len(gold))]


def _select_predictions(
    documents: Sequence[Document], candidates: Sequence[Document]
) -> Sequence[Document] | None:
    """Return one of `candidates` for each of `documents`, which all have the same text."""
    id_counts = Counter(str(candidate.id) for candidate in candidates if candidate.id is not None)
    if all(id_counts[str(document.id)] == 1 for document in documents):
        by_id = {str(candidate.id): candidate for candidate in candidates}
        return [by_id[str(document.id)] for document in documents]
    if len(candidates) == len(documents):
        return candidates
    first = candidates[0]
    if all((c.entities, c.relations) == (first.entities, first.relations) for c in candidates):
        return [first] * len(documents)
    return None


def _convert_offsets(prediction: Document, text: str) -> Document:
    """Readers trim each entity, so it has a character other than whitespace."""
    if prediction.text == text:
        return prediction
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    ranks = list(accumulate((not c.isspace() for c in prediction.text), initial=0))

    def convert_entity(entity: Entity) -> Entity:
        first, last = ranks[entity.start], ranks[entity.end] - 1
        start, end = offsets[first], offsets[last] + 1
        return entity.model_copy(update={"start": start, "end": end, "text": None})

    entities = list(map(convert_entity, prediction.entities))
    return prediction.model_copy(update={"text": text, "entities": entities})


def _describe_mismatch(
    gold: Sequence[Document], index: int, predictions: Sequence[Document]
) -> str:
    text = gold[index].text
    description = f"The first is {_name_document(gold, index)}"
    prefixes = ((_count_common_prefix(text, p.text), p.text) for p in predictions)
    offset, nearest = max(prefixes, default=(0, ""))
    if offset < min(len(text) / 2, _QUOTED_LENGTH):
        return f"{description}, {text[:_QUOTED_LENGTH]!r}."
    expected, found = (t[offset : offset + _QUOTED_LENGTH] for t in (text, nearest))
    return f"{description}: at offset {offset} it has {expected!r}, and a prediction has {found!r}."


def _count_common_prefix(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _name_document(gold: Sequence[Document], index: int) -> str:
    document_id = gold[index].id
    return f"gold document {index + 1}" + ("" if document_id is None else f" (id {document_id!r})")
