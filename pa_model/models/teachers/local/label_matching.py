"""Matches a project's labels to entity types, and words its relations as sentences."""

import re
from collections.abc import Collection

from pa_model.labels import EntityLabel, RelationLabel

_WORDS_BY_TYPE = {
    "PER": """per pers person peop people human individual man woman actor artist athlete author
        ceo director doctor employee executive founder musician patient player politician president
        researcher scientist singer speaker suspect victim writer""",
    "ORG": """org organization organisation agency airline association bank brand business club
        company corporation employer firm hospital institution manufacturer party publisher school
        startup supplier team university vendor""",
    "LOC": """loc location place gpe geo area birthplace city continent country county destination
        island nation province region river state town village""",
    "MISC": "misc miscellaneous nationality norp language religion",
    "DATE": "date day birthdate birthday deadline",
    "YEAR": "date year",
    "TIME": "date time",
    "DURATION": "date duration period age",
    "MONEY": "quantity amount money price cost salary revenue",
    "PERCENT": "quantity percent percentage",
    "QUANTITY": "quantity amount measurement distance weight",
}
_TYPE_WORDS = {name: frozenset(words.split()) for name, words in _WORDS_BY_TYPE.items()}
_STANDARD_TYPES = {"person": "PER", "organization": "ORG", "location": "LOC", "gpe": "LOC"}
_FILLER_WORDS = frozenset(["name", "entity", "mention", "label", "type"])
_NAME_OF = re.compile(r"\b(?:names?|mentions?) of\b")
_MODIFIER = re.compile(
    r"\b(?:of|by|that|who|which|where|in|for|from|with|to|at|such|like)\b|[(:;.]"
)
_CONJUNCTION = re.compile(r",|/|\b(?:or|and)\b")
_PREPOSITIONS = frozenset(["at", "by", "for", "from", "in", "of", "on", "to", "with"])


def match_types(name: str, label: EntityLabel, types: Collection[str]) -> set[str]:
    """Return the types that the label's name, or else its description, denotes."""
    description = _MODIFIER.split(_NAME_OF.sub("", (label.description or "").lower()))[0]
    for phrases in ([name], _CONJUNCTION.split(description)):
        nouns = set(map(_find_head_noun, phrases))
        if matches := {type_name for type_name in types if nouns & _list_words(type_name)}:
            return matches
    return set()


def describe_entity_label(name: str, label: EntityLabel) -> str:
    """Return a noun phrase, such as "a city"."""
    return (label.description or f"a {' '.join(_split_name(name))}").rstrip(".")


def get_template(name: str, label: RelationLabel) -> str:
    """Return the label's template, or one made of its name: "{head} is located in {tail}." """
    if label.template:
        return label.template
    words = _split_name(name) or [name]
    is_passive = words[-1] in _PREPOSITIONS and words[0].endswith(("ed", "born"))
    if words[0] != "is" and (is_passive or words[-1] == "of"):
        words.insert(0, "is")
    predicate = " ".join(words).replace("{", "{{").replace("}", "}}")
    return f"{{head}} {predicate} {{tail}}."


def _split_name(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _find_head_noun(phrase: str) -> str:
    nouns = (re.sub("(?<!s)s$", "", re.sub("ies$", "y", word)) for word in _split_name(phrase))
    return ["", *(noun for noun in nouns if noun not in _FILLER_WORDS)][-1]


def _list_words(type_name: str) -> frozenset[str]:
    """A checkpoint may spell a type PER or Person, or have its own, such as Disease."""
    noun = _find_head_noun(type_name)
    return _TYPE_WORDS.get(_STANDARD_TYPES.get(noun, type_name), frozenset([noun]) - {""})
