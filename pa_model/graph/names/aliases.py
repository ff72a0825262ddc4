"""The user's alias file, which lists the other names of each entity."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from pa_model.errors import InputError
from pa_model.formats.files import read_text
from pa_model.graph.names.normalization import build_key, split_name

type Aliases = Mapping[str, Iterable[str]]
"""The aliases of each name. A name with none is merged with no other name."""

_NAME_COLUMNS = frozenset({"name", "canonical", "canonical_name", "canonical name", "entity"})
_ALIAS_COLUMNS = frozenset({"alias", "aliases", "variant", "synonym"})


def read_aliases(path: str | Path) -> dict[str, list[str]]:
    """Read a YAML or JSON mapping from names to aliases, or a table with a name in each row.

    Raises:
        InputError: The file is missing or invalid, or gives one alias to two names.
    """
    path = Path(path)
    is_table = path.suffix.lower() in (".csv", ".tsv")
    aliases = (_parse_table if is_table else _parse_mapping)(read_text(path), path)
    index_aliases(aliases, str(path))
    return aliases


def index_aliases(aliases: Aliases, location: str = "aliases") -> dict[str, str]:
    """Return the listed name for the key of each name and alias.

    Raises:
        InputError: An entry is blank, or belongs to two names.
    """
    names_by_key: dict[str, str] = {}
    for name, others in aliases.items():
        for alias in (name, *([others] if isinstance(others, str) else others)):
            if not alias.strip():
                raise InputError(f"{location}: the entry {name!r} has a blank name. Remove it.")
            previous = names_by_key.setdefault(build_key(split_name(alias)), name)
            if previous != name:
                raise InputError(
                    f"{location}: {alias!r} belongs to both {previous!r} and {name!r}. List all "
                    "aliases of an entity under one name."
                )
    return names_by_key


class _MappingLoader(yaml.BaseLoader):  # type: ignore[misc]
    """Loads each scalar as a string, so that `NO` and `007` stay names."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> object:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError("a name is listed twice")
        return mapping


def _parse_mapping(content: str, path: Path) -> dict[str, list[str]]:
    remedy = "Write one line for each entity, such as `IBM: [Big Blue]`, or use a .csv file."
    try:
        mapping = yaml.load(content, _MappingLoader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML or JSON: {error}\n{remedy}") from None
    if not isinstance(mapping, dict):
        raise InputError(f"{path} is not a mapping from names to aliases. {remedy}")
    aliases = {}
    for name, value in mapping.items():
        aliases[name] = value if isinstance(value, list) else [value] if value else []
        if not all(isinstance(alias, str) for alias in aliases[name]):
            raise InputError(f"{path}: the aliases of {name!r} are not a list of names. {remedy}")
    return aliases


def _parse_table(content: str, path: Path) -> dict[str, list[str]]:
    delimiter = max(",;\t", key=content.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, strict=True)
    try:
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Correct its quotes.") from None
    header = [cell.lower() for cell in rows[0]] if rows else []
    name_index = next((i for i, cell in enumerate(header) if cell in _NAME_COLUMNS), None)
    alias_indices = [i for i, cell in enumerate(header) if cell in _ALIAS_COLUMNS]
    if name_index is None or not alias_indices:
        raise InputError(f"{path}: the first row must name the columns `name` and `alias`.")
    aliases: dict[str, list[str]] = {}
    for row_number, row in enumerate(rows[1:], 2):
        if not any(row):
            continue
        if any(row[len(header) :]) or not any(row[name_index : name_index + 1]):
            raise InputError(
                f"{path}, row {row_number}: the name is missing, or there are more cells than "
                "columns. Give one name and one alias, and quote a cell that has a comma."
            )
        cells = [row[index] for index in alias_indices if index < len(row)]
        aliases.setdefault(row[name_index], []).extend(filter(None, cells))
    return aliases
