"""Relations as a table with one triple in each row: a DataFrame, or CSV for spreadsheets."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pa_model.document import Document, Entity

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    "document",
    "head",
    "relation",
    "tail",
    "score",
    "head_label",
    "head_start",
    "head_end",
    "tail_label",
    "tail_start",
    "tail_end",
    "context",
)
BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it starts with this."""
_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")
CONTEXT_CHARACTERS = 100
"""Characters of text kept on each side of a triple's entities."""


def to_frame(documents: Iterable[Document]) -> "pd.DataFrame":
    """Return one row for each relation. `document` is the id, or else the number from 1."""
    import pandas as pd

    offsets = {name: "Int64" for name in COLUMNS if name.endswith(("_start", "_end"))}
    frame = pd.DataFrame(list(_build_rows(documents)), columns=list(COLUMNS))
    return frame.astype({**offsets, "score": "float64"})


def serialize_csv(documents: Iterable[Document]) -> Iterator[str]:
    yield serialize_row(COLUMNS)
    for row in _build_rows(documents):
        yield serialize_row(escape_formula(row.get(name)) for name in COLUMNS)


def _build_rows(documents: Iterable[Document]) -> Iterator[dict[str, object]]:
    for number, document in enumerate(documents, 1):
        document_id, text = number if document.id is None else document.id, document.text
        for relation in document.relations:
            row = {"document": document_id, "relation": relation.label, "score": relation.score}
            head, tail = document.entities[relation.head], document.entities[relation.tail]
            for role, entity in (("head", head), ("tail", tail)):
                row[role] = text[entity.start : entity.end]
                row[f"{role}_label"] = entity.label
                row[f"{role}_start"], row[f"{role}_end"] = entity.start, entity.end
            yield {**row, "context": _extract_context(text, head, tail)}
        for triple in document.unplaced:
            yield {
                "document": document_id,
                "head": triple.head,
                "relation": triple.label,
                "tail": triple.tail,
            }


def _extract_context(text: str, head: Entity, tail: Entity) -> str:
    """Return the text around both entities. The whole text in each row would be quadratic."""
    first, second = sorted((head, tail), key=lambda entity: entity.start)
    start, end = (
        max(first.start - CONTEXT_CHARACTERS, 0),
        max(first.end, second.end) + CONTEXT_CHARACTERS,
    )
    if second.start - first.end <= 2 * CONTEXT_CHARACTERS:
        return text[start:end]
    gap_start, gap_end = first.end + CONTEXT_CHARACTERS, second.start - CONTEXT_CHARACTERS
    return f"{text[start:gap_start]} … {text[gap_end:end]}"


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe to a cell that a spreadsheet would evaluate."""
    if not isinstance(cell, str) or cell[:1].isalnum():
        return cell
    is_formula = cell.lstrip().startswith(_FORMULA_PREFIXES) or cell[:1] in ("\t", "\r")
    return f"'{cell}" if is_formula else cell


def serialize_row(cells: Iterable[object]) -> str:
    """Return one CSV record, with its line terminator."""
    # Text is always quoted, so that a spreadsheet that splits at semicolons finds no formula inside
    # a cell. `csv.writer` gives the same result, but takes several times as long on sentences.
    fields = [
        '"' + cell.replace('"', '""') + '"' if isinstance(cell, str) else repr(cell)
        for cell in ("" if cell is None else cell for cell in cells)
    ]
    return ",".join(fields) + "\r\n"
