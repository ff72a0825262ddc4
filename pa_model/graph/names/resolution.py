"""Resolves each short form to its full name: first in its document, then in the corpus."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from pa_model.graph.names.name_table import NameTable
from pa_model.graph.names.short_forms import Scope

type NamePair = tuple[int, int]
type Matches = Iterator[tuple[int, bool]]
"""Short forms of one name, each with whether the match suffices for a merge. One that does not
still makes the short form ambiguous."""

_AMBIGUOUS = -1


@dataclass(frozen=True)
class Resolution:
    in_sources: dict[tuple[int, int], int]
    """The full name for a source and a short form in it."""
    in_corpus: dict[int, int]

    def get_full_name(self, source: int, name: int) -> int:
        name = self.in_sources.get((source, name), name)
        return self.in_corpus.get(name, name)


def resolve_names(
    table: NameTable,
    names_by_source: Mapping[int, Mapping[int, int]],
    related_names: Mapping[int, Collection[NamePair]],
) -> Resolution:
    """Merge each short form that has exactly one full name.

    Args:
        table: The names and their short forms.
        names_by_source: The candidate names of each source, each with the position of its first
            mention.
        related_names: For each source, the pairs that a relation joins, in both orders. These are
            different entities.
    """
    in_sources = {}
    attested: dict[int, set[int]] = defaultdict(set)
    for source, positions in names_by_source.items():
        list_matches = partial(_list_matches_in_source, table, positions)
        distinct_pairs = related_names.get(source, ())
        for name, full_name in _resolve_matches(table, positions, list_matches, distinct_pairs):
            in_sources[source, name] = full_name
            attested[name].add(full_name)
    names = table.list_candidates()
    list_matches = partial(_list_matches_in_corpus, table, attested)
    distinct_pairs = {pair for pairs in related_names.values() for pair in pairs}
    return Resolution(
        in_sources, dict(_resolve_matches(table, names, list_matches, distinct_pairs))
    )


def _list_matches_in_source(
    table: NameTable, positions: Mapping[int, int], name: int, full_name: int
) -> Matches:
    for short_name, scope in table.short_forms[name].items():
        if short_name in positions:
            is_later = positions[short_name] > positions[name]
            yield short_name, is_later or scope > Scope.AFTER_FULL_NAME


def _list_matches_in_corpus(
    table: NameTable, attested: Mapping[int, set[int]], name: int, full_name: int
) -> Matches:
    """`attested` has the full names to which each name was resolved in any source."""
    for short_name, scope in table.short_forms[name].items():
        is_attested = name in attested.get(short_name, ()) or full_name in attested.get(
            short_name, ()
        )
        # Many names have the same initials, so an expansion in a text outranks the others.
        if is_attested or short_name not in attested or short_name not in table.acronyms:
            yield short_name, scope is Scope.CORPUS or (is_attested and scope is Scope.SOURCE)


def _resolve_matches(
    table: NameTable,
    names: Collection[int],
    list_matches: Callable[[int, int], Matches],
    distinct_pairs: Collection[NamePair],
) -> Iterator[NamePair]:
    """Yield each of `names` that matches exactly one full name, with that full name."""
    matched_full_names: dict[int, int] = {}
    mergeable_names: set[int] = set()
    # Longest first, so that "J. Lee" is already "John Lee" when both match "Lee".
    for name in sorted(names, key=table.get_rank):
        full_name = matched_full_names[name] if name in mergeable_names else _AMBIGUOUS
        if (
            full_name != _AMBIGUOUS
            and (name, full_name) not in distinct_pairs
            and _can_merge(table, name, full_name, names)
        ):
            yield name, full_name
        else:
            full_name = name
        if name in table.short_forms:
            for short_name, is_sufficient in list_matches(name, full_name):
                if is_sufficient:
                    mergeable_names.add(short_name)
                if matched_full_names.setdefault(short_name, full_name) != full_name:
                    matched_full_names[short_name] = _AMBIGUOUS


def _can_merge(table: NameTable, name: int, full_name: int, names: Collection[int]) -> bool:
    return not (
        (name in table.listed_names and full_name in table.listed_names)
        or name in table.isolated_names
        or full_name in table.isolated_names
        or any(other in names for other in table.conflicting_names.get(name, ()))
    )
