"""Finds a table's header row, and the names of its columns."""

from pa_model.errors import InputError
from pa_model.formats.context import ReadContext
from pa_model.formats.text_fields import is_conventional_name, select_text_field, warn_if_inferred

HEADER_SEARCH_ROWS = 20


def is_blank_row(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def find_header_index(rows: list[list[str]], text_column: str | None) -> int | None:
    """Return the index of the first row that names the text column, or None."""
    return next((index for index in range(len(rows)) if _is_header(rows, index, text_column)), None)


def name_columns(header: list[str], location: str) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column {number}"
        if name in names and is_conventional_name(name):
            raise InputError(f"{location}: two columns are named {name!r}. Rename one.")
        names[f"{name} {number}" if name in names else name] = None
    return list(names)


def select_text_column(
    columns: list[str], header: list[str], location: str, context: ReadContext
) -> str:
    named = [name for name, cell in zip(columns, header, strict=True) if cell.strip()]
    is_prose = any(len(c.split()) > 3 or c.rstrip().endswith((".", "!", "。")) for c in header)
    if is_prose and not context.text_field and not any(map(is_conventional_name, named)):
        raise InputError(f'{location}: this is not a header. Add a first row that says "text".')
    text_column = select_text_field(named, context.text_field, location)
    warn_if_inferred(text_column, location, context)
    return text_column


def _is_header(rows: list[list[str]], index: int, text_column: str | None) -> bool:
    names = [cell.strip() for cell in rows[index]]
    widths = [sum(bool(cell.strip()) for cell in cells) for cells in rows[: index + 1]]
    # A row that is no wider than an earlier one is data that happens to contain "text".
    is_widest = all(width < widths[-1] or width == 1 for width in widths[:-1])
    has_name = text_column in names if text_column else any(map(is_conventional_name, names))
    return is_widest and has_name
