"""The distinct names of a corpus after normalization, and which is a short form of which."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pa_model.graph.names.aliases import Aliases, index_aliases
from pa_model.graph.names.label_kinds import LabelKind, infer_label_kind
from pa_model.graph.names.normalization import build_key, is_acronym, remove_titles, split_name
from pa_model.graph.names.short_forms import Scope, generate_acronyms, generate_short_forms
from pa_model.graph.names.vocabulary import HONORIFICS


class NameTable:
    """A name is an integer id for the spellings that have the same label and normalized key.

    Args:
        spellings: For each label, the id of each distinct string, numbered from 0 over all labels.
        definitions: The spelling ids of each name and the second name that a text gives it.
        aliases: The user's aliases, which are spellings of their listed name.
    """

    def __init__(
        self,
        spellings: Mapping[str, Mapping[str, int]],
        definitions: Iterable[tuple[int, int]],
        aliases: Aliases,
    ) -> None:
        self.name_by_spelling = [0] * sum(map(len, spellings.values()))
        self.short_forms: dict[int, dict[int, Scope]] = defaultdict(dict)
        self.acronyms: set[int] = set()
        self.listed_names: dict[int, str] = {}
        """The spelling in the alias file of each name that it lists."""
        self.isolated_names: set[int] = set()
        self.conflicting_names: dict[int, list[int]] = {}
        """For "Mr Lee", the names "Mrs Lee" and "Ms Lee"."""
        self.secondary_names: set[int] = set()
        """Nicknames and translations that are longer than the name that they belong to."""
        self._lengths: list[int] = []
        self._aliases = aliases
        self._listed_by_key = index_aliases(aliases)
        for ids_by_text in spellings.values():
            self._add_label(ids_by_text)
        for spelling_pair in definitions:
            first, second = (self.name_by_spelling[spelling] for spelling in spelling_pair)
            full_name, short_name = sorted((first, second), key=self.get_rank)
            self._add_short_form(full_name, short_name, Scope.SOURCE)
            if full_name == second and first not in self.acronyms:
                self.secondary_names.add(second)

    def list_candidates(self) -> set[int]:
        """Return the names that have or are a short form, or that can prevent a merge."""
        return {*self.short_forms, *self.conflicting_names}.union(*self.short_forms.values())

    def get_rank(self, name: int) -> tuple[int, int]:
        """Return a sort key by which a full name precedes its short forms."""
        return -self._lengths[name], name

    def _add_label(self, ids_by_text: Mapping[str, int]) -> None:
        texts = list(ids_by_text)
        kind = infer_label_kind(texts)
        names_by_key: dict[str, int] = {}
        entries = []
        for text, spelling in ids_by_text.items():
            words = split_name(text)
            key = build_key(words)
            if kind is LabelKind.PERSON and key not in self._listed_by_key:
                untitled = remove_titles(words)
                words, key = untitled, key if untitled == words else build_key(untitled)
            name = self.name_by_spelling[spelling] = self._add_name(key, names_by_key)
            # A string takes less memory than a list of words.
            entries.append((name, text, " ".join(words)))
            if len(words) == 1 and is_acronym(words[0]):
                self.acronyms.add(name)
        for name, text, joined_words in entries:
            if words := joined_words.split():
                self._find_short_forms(name, text, words, kind, names_by_key)

    def _add_name(self, key: str, names_by_key: dict[str, int]) -> int:
        listed_name = self._listed_by_key.get(key)
        main_key = key if listed_name is None else build_key(split_name(listed_name))
        name = names_by_key[key] = names_by_key.setdefault(main_key, len(self._lengths))
        if name == len(self._lengths):
            self._lengths.append(len(main_key.encode()))  # In bytes, so that accents count.
        if listed_name is not None:
            self._lengths[name] = max(self._lengths[name], len(key.encode()))
            self.listed_names[name] = listed_name
            if not self._aliases[listed_name]:
                self.isolated_names.add(name)
        return name

    def _find_short_forms(
        self, name: int, text: str, words: list[str], kind: LabelKind, names: Mapping[str, int]
    ) -> None:
        for short_words, scope in generate_short_forms(text, words, kind):
            if (short_name := names.get(build_key(short_words))) is not None:
                self._add_short_form(name, short_name, scope)
        for acronym, scope in generate_acronyms(words):
            if (short_name := names.get(build_key([acronym]), -1)) in self.acronyms:
                self._add_short_form(name, short_name, scope)
        if words[0].lower() in HONORIFICS:
            keys = (build_key([honorific, *words[1:]]) for honorific in HONORIFICS)
            self.conflicting_names[name] = [
                names[key] for key in keys if names.get(key, name) != name
            ]

    def _add_short_form(self, name: int, short_name: int, scope: Scope) -> None:
        if name != short_name:
            short_forms = self.short_forms[name]
            short_forms[short_name] = max(scope, short_forms.get(short_name, scope))
