"""Assigns each entity mention to a merged name, and chooses how that name is displayed."""

from collections import defaultdict
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pa_model.graph.mentions import MentionTable
from pa_model.graph.names.aliases import Aliases
from pa_model.graph.names.name_table import NameTable
from pa_model.graph.names.resolution import NamePair, resolve_names
from pa_model.text.sentences import is_abbreviation

type Ids = NDArray[np.int64]

_MAX_ACRONYM_LENGTH = 5


class MergedNames:
    """The names of `mentions` after merging.

    Attributes:
        by_entity: For each entity mention, an id that the mentions of one entity share.
    """

    def __init__(self, mentions: MentionTable, aliases: Aliases) -> None:
        self._texts = mentions.spelling_texts
        self._table = table = NameTable(mentions.spellings, mentions.definitions, aliases)
        names = np.array(table.name_by_spelling, np.int64)[np.asarray(mentions.entity_spellings)]
        sources = np.asarray(mentions.entity_sources)
        # Most names neither have nor are a short form, and skip the loops below.
        is_candidate = np.zeros(len(table.name_by_spelling), bool)
        is_candidate[list(table.list_candidates())] = True
        rows = np.flatnonzero(is_candidate[names])
        rows = rows[np.argsort(np.asarray(mentions.entity_starts)[rows], kind="stable")]
        row_sources, row_names = sources[rows].tolist(), names[rows].tolist()
        names_by_source: dict[int, dict[int, int]] = defaultdict(dict)
        has_several = (np.bincount(sources[rows])[sources[rows]] > 1).tolist()
        for source, name in compress(zip(row_sources, row_names, strict=True), has_several):
            positions = names_by_source[source]
            positions.setdefault(name, len(positions))
        related_names = self._find_related_names(mentions, names, is_candidate)
        resolution = resolve_names(table, names_by_source, related_names)
        merged = names.copy()
        merged[rows] = list(map(resolution.get_full_name, row_sources, row_names))
        self.by_entity: Ids = merged

    def select_display_name(self, name: int, spellings: list[int]) -> str:
        """Return the display name of the merged `name`, given its spellings by frequency."""
        table = self._table
        if table.listed_names:
            for member in (name, *(table.name_by_spelling[s] for s in spellings)):
                if member in table.listed_names:
                    return table.listed_names[member]
        if len(spellings) == 1:
            return self._texts[spellings[0]]
        own = [s for s in spellings if table.name_by_spelling[s] == name] or spellings
        if name in table.secondary_names:
            own = [s for s in spellings if s not in own][:1] or own
        return min((self._texts[spelling] for spelling in own), key=_rank_spelling)

    def _find_related_names(
        self, mentions: MentionTable, names: Ids, is_candidate: NDArray[np.bool_]
    ) -> dict[int, set[NamePair]]:
        heads = names[np.asarray(mentions.relation_heads)]
        tails = names[np.asarray(mentions.relation_tails)]
        sources = np.asarray(mentions.entity_sources)[np.asarray(mentions.relation_heads)]
        rows = np.flatnonzero(is_candidate[heads] & is_candidate[tails])
        short_forms = self._table.short_forms
        related_names: dict[int, set[NamePair]] = defaultdict(set)
        for source, head, tail in np.stack([sources, heads, tails], 1)[rows].tolist():
            if tail in short_forms.get(head, ()) or head in short_forms.get(tail, ()):
                related_names[source] |= {(head, tail), (tail, head)}
        return related_names


def _rank_spelling(text: str) -> tuple[bool, bool, int, bool]:
    """Prefer a capitalized spelling with no possessive, stray period, article or title."""
    last_word = text.replace(".", " ").rstrip().rpartition(" ")[2]
    has_suffix = text.endswith(("'s", "’s", "'", "’")) or (
        text.endswith(".") and not is_abbreviation(last_word)
    )
    is_all_capitals = text.isupper() and len(text) > _MAX_ACRONYM_LENGTH
    return text.islower(), has_suffix, text.count(" "), is_all_capitals
