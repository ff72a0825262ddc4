"""Generates the shorter names by which a text may refer to a full name."""

from collections.abc import Iterator
from enum import IntEnum

from pa_model.graph.names.label_kinds import LabelKind
from pa_model.graph.names.normalization import is_acronym, remove_accents
from pa_model.graph.names.vocabulary import (
    BUSINESS_WORDS,
    FEMALE_NAMES,
    FUNCTION_WORDS,
    GENERATION_SUFFIXES,
    GIVEN_NAMES,
    HONORIFICS,
    INSTITUTION_WORDS,
    LEGAL_FORMS,
    MALE_NAMES,
    ORGANIZATION_WORDS,
    PARTICLES,
    PLACE_WORDS,
    QUALIFIERS,
    WELL_KNOWN_ACRONYMS,
)

MAX_NAME_WORDS = 12
MAX_PERSONAL_NAME_WORDS = 7
MIN_CORPUS_ACRONYM_LENGTH = 3
_GENERIC_WORDS = ORGANIZATION_WORDS | PLACE_WORDS | QUALIFIERS | (FUNCTION_WORDS - PARTICLES)


class Scope(IntEnum):
    """Where a short form must first occur to be merged with its full name, narrowest first."""

    AFTER_FULL_NAME = 1
    """In "Sony founded Sony Pictures", the shorter name abbreviates nothing."""
    SOURCE = 2
    CORPUS = 3


type ShortForms = Iterator[tuple[list[str], Scope]]


def generate_short_forms(name: str, words: list[str], kind: LabelKind) -> ShortForms:
    """Yield the words of each short form of `name`, whose normalized words are `words`."""
    if not name.isascii():
        yield list(map(remove_accents, words)), Scope.SOURCE
    for acronym in WELL_KNOWN_ACRONYMS.get(" ".join(words).lower(), ()):
        yield acronym.split(), Scope.CORPUS
    # "Kansas City" is not "Kansas", and "nitric acid" is not "acid".
    if not 1 < len(words) <= MAX_NAME_WORDS or kind in (LabelKind.PLACE, LabelKind.TERM):
        return
    lowered = [word.lower() for word in words]
    if _is_personal_name(name, words, lowered, kind):
        yield from _shorten_personal_name(words, lowered, kind)
    elif kind is not LabelKind.PERSON:
        yield from _shorten_organization_name(words, lowered, kind)


def generate_acronyms(words: list[str]) -> Iterator[tuple[str, Scope]]:
    """Yield the initials of `words`, with and without function words and the legal form."""
    parts = " ".join(words).replace("-", " ").split()
    if not 1 < len(parts) <= MAX_NAME_WORDS:
        return
    content = [part for part in parts if part.lower() not in FUNCTION_WORDS]
    selections = [content] if len(content) == len(parts) else [content, parts]
    if parts[-1].lower() in LEGAL_FORMS:
        selections.append(content[:-1])
    for selection in selections:
        if len(selection) > 1:
            acronym = "".join([part if part.isdigit() else part[0] for part in selection]).upper()
            is_distinctive = len(acronym) >= MIN_CORPUS_ACRONYM_LENGTH
            yield acronym, Scope.CORPUS if is_distinctive else Scope.SOURCE


def _is_personal_name(name: str, words: list[str], lowered: list[str], kind: LabelKind) -> bool:
    if len(words) > MAX_PERSONAL_NAME_WORDS or not words[-1][-1].isalpha():
        return False
    if kind is LabelKind.PERSON:
        return "and" not in lowered and "of" not in lowered
    if kind is LabelKind.ORGANIZATION or not _is_proper_name(words, lowered):
        return False
    if "," in name and lowered[-1] not in GENERATION_SUFFIXES:  # "Paris, Texas"
        return False
    return kind is LabelKind.UNKNOWN or len(words) == 2 or lowered[0] in GIVEN_NAMES


def _is_proper_name(words: list[str], lowered: list[str]) -> bool:
    return _GENERIC_WORDS.isdisjoint(lowered) and all(
        word[0].isupper() or word in PARTICLES for word in words
    )


def _shorten_personal_name(words: list[str], lowered: list[str], kind: LabelKind) -> ShortForms:
    if lowered[0] in HONORIFICS:
        yield words[1:], Scope.SOURCE
        return
    # "John Smith" may be the father of "John Smith Jr.", so it is no short form.
    has_generation = lowered[-1] in GENERATION_SUFFIXES
    if has_generation:
        words, lowered = words[:-1], lowered[:-1]
    start = len(words) - 1
    while start > 1 and lowered[start - 1] in PARTICLES:
        start -= 1
    given_names, surname = words[:start], words[start:]
    is_person = kind is LabelKind.PERSON
    if is_person:
        yield words[:1], Scope.AFTER_FULL_NAME
    if not given_names:
        return
    scope = Scope.CORPUS
    if kind is LabelKind.MIXED:
        scope = Scope.SOURCE if lowered[0] in GIVEN_NAMES else Scope.AFTER_FULL_NAME
    yield surname, scope
    for honorific in _list_honorifics(lowered[0]):
        yield [honorific, *surname], scope
    if has_generation:
        return
    first_name = given_names[0]
    initials = [name if len(name) <= 2 and name.isupper() else name[0] for name in given_names]
    yield ["".join(initials), *surname], scope
    if len(given_names) > 1:
        yield [first_name, "".join(initials[1:]), *surname], scope
        yield [initials[0], *surname], scope
        if is_person or len(given_names[1]) == 1:
            yield [first_name, *surname], scope
    if is_person:
        for index in range(1, len(words)):
            yield words[index:], Scope.SOURCE
        for name in given_names[1:]:
            yield [name], Scope.AFTER_FULL_NAME
            yield [first_name, name], Scope.SOURCE
            yield [name, *surname], Scope.SOURCE


def _list_honorifics(given_name: str) -> tuple[str, ...]:
    if given_name in FEMALE_NAMES:
        return "mrs", "ms", "miss"
    # Beside an unknown given name, "Mrs Quenby" is too often that person's wife.
    return ("mr",) if given_name in MALE_NAMES else ("mr", "ms", "miss")


def _shorten_organization_name(words: list[str], lowered: list[str], kind: LabelKind) -> ShortForms:
    end = len(words)
    while end > 1 and (lowered[end - 1] in LEGAL_FORMS or lowered[end - 1] == "and"):
        end -= 1
        yield words[:end], Scope.CORPUS
    words, lowered = words[:end], lowered[:end]
    # Under a label that places share, "Boston" is not "Boston University".
    is_organization = kind is LabelKind.ORGANIZATION
    scope = Scope.CORPUS if is_organization else Scope.AFTER_FULL_NAME
    while end > 1 and (
        lowered[end - 1] in BUSINESS_WORDS
        or (is_organization and lowered[end - 1] in INSTITUTION_WORDS)
    ):
        end -= 1
        if lowered[end] in INSTITUTION_WORDS:
            scope = Scope.AFTER_FULL_NAME
        yield words[:end], scope
    if not is_organization or len(words) == 1:
        return
    is_proper_name = _is_proper_name(words, lowered)
    is_team = len(words) > 2 and lowered[-1].endswith("s") and "of" not in lowered
    if is_proper_name or is_team or lowered[-1] in ORGANIZATION_WORDS:
        yield words[-1:], Scope.AFTER_FULL_NAME
    if is_proper_name and not is_acronym(words[0]):
        yield words[:1], Scope.AFTER_FULL_NAME
    if "of" in lowered[2:]:
        yield words[: lowered.index("of", 2)], Scope.AFTER_FULL_NAME
