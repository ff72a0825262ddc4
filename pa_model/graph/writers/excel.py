"""An Excel workbook with sheets of facts, evidence and entities."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pa_model.errors import InputError
from pa_model.graph.structure import Evidence, Graph
from pa_model.graph.writers.table import (
    FACT_COLUMNS,
    MAX_CELL_LENGTH,
    SCORE_DIGITS,
    build_fact_row,
    count_utf16_units,
    replace_invalid_xml,
)

MAX_SHEET_ROWS = 1_048_575
"""Excel's limit, less the header."""

_EVIDENCE_COLUMNS = ("head", "relation", "tail", *Evidence._fields, "head_id", "tail_id")
_ENTITY_COLUMNS = ("id", "name", "type", "mentions", "names")
_COLUMN_WIDTHS = {
    **dict.fromkeys(("evidence", "text"), 90),
    **dict.fromkeys(("sources", "names"), 50),
    **dict.fromkeys(("head", "tail", "name", "source", "head_names", "tail_names"), 28),
    "relation": 18,
}
_DEFAULT_COLUMN_WIDTH = 13


def write_workbook(graph: Graph, path: Path) -> None:
    """Write `graph` to `path`. Raises `InputError` if a sheet would have too many rows."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    evidence_count = sum(len(fact.evidence) for fact in graph.facts)
    if (row_count := max(evidence_count, len(graph.facts), len(graph.nodes))) > MAX_SHEET_ROWS:
        raise InputError(
            f"the graph needs a sheet of {row_count:,} rows, and Excel's maximum is "
            f"{MAX_SHEET_ROWS:,}. Write .csv or .parquet, or raise --min-score."
        )
    evidence_rows = (
        (
            *(fact.head.name, fact.relation, fact.tail.name),
            *evidence._replace(score=round(evidence.score, SCORE_DIGITS)),
            *(fact.head.id, fact.tail.id),
        )
        for fact in graph.facts
        for evidence in fact.evidence
    )
    entity_rows = ((n.id, n.name, n.type, n.mentions, "\n".join(n.names)) for n in graph.nodes)
    workbook = Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    _write_sheet(workbook, "Facts", FACT_COLUMNS, map(build_fact_row, graph.facts))
    _write_sheet(workbook, "Evidence", _EVIDENCE_COLUMNS, evidence_rows)
    _write_sheet(workbook, "Entities", _ENTITY_COLUMNS, entity_rows)
    try:
        workbook.close()
    except FileCreateError as error:
        raise error.args[0] from None  # The OSError that it wraps.


def _write_sheet(
    workbook: Any, name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    sheet = workbook.add_worksheet(name)
    cell_format = workbook.add_format({"valign": "top", "text_wrap": True})
    for index, column in enumerate(columns):
        width = _COLUMN_WIDTHS.get(column, _DEFAULT_COLUMN_WIDTH)
        sheet.set_column(index, index, width, cell_format)
    sheet.write_row(0, 0, columns, workbook.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    row_index = 0
    for row_index, row in enumerate(rows, 1):
        for column_index, cell in enumerate(row):
            if isinstance(cell, str):
                _write_text(sheet, row_index, column_index, cell)
            elif cell is not None:
                sheet.write_number(row_index, column_index, cell)
    sheet.autofilter(0, 0, row_index, len(columns) - 1)


def _write_text(sheet: Any, row_index: int, column_index: int, text: str) -> None:
    text = replace_invalid_xml(text)
    if count_utf16_units(text) > MAX_CELL_LENGTH:
        kept_bytes = text.encode("utf-16-le")[: 2 * (MAX_CELL_LENGTH - 1)]
        text = kept_bytes.decode("utf-16-le", "ignore") + "…"
    if text.startswith("<r>"):
        # XlsxWriter copies such a string into the file as markup, unless it comes in fragments.
        sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:])
    else:
        sheet.write_string(row_index, column_index, text)
