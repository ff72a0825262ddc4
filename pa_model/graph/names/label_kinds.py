"""Infers what a label stands for from its names, since the label itself can be any string."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from pa_model.graph.names.normalization import split_name
from pa_model.graph.names.vocabulary import (
    GIVEN_NAMES,
    ORGANIZATION_WORDS,
    PLACE_WORDS,
    QUALIFIERS,
    TITLES,
)

SAMPLE_SIZE = 2_000
MIN_RECOGNIZED_SHARE = 0.1
"""Of the names with several words. Below it, the recognized names may be coincidences."""
MIN_MAJORITY_SHARE = 0.6
"""Of the recognized names."""


class LabelKind(Enum):
    PERSON = auto()
    ORGANIZATION = auto()
    PLACE = auto()
    MIXED = auto()
    """Proper names of several kinds, as under one label for all entities."""
    UNKNOWN = auto()
    """Proper names, too few of which have a recognized word."""
    TERM = auto()
    """Common nouns, numbers, or names in a script without case."""


def infer_label_kind(names: Sequence[str]) -> LabelKind:
    """Return the kind of a label, given its distinct names."""
    sample = [split_name(name) for name in names[:: len(names) // SAMPLE_SIZE + 1]]
    if 2 * sum(words[-1][0].isupper() for words in sample) < len(sample):
        return LabelKind.TERM
    counts = Counter(_classify_name(words) for words in sample if len(words) > 1)
    name_count = counts.total()
    del counts[LabelKind.UNKNOWN]
    if counts.total() <= MIN_RECOGNIZED_SHARE * name_count:
        return LabelKind.UNKNOWN
    ((kind, count),) = counts.most_common(1)
    return kind if count >= MIN_MAJORITY_SHARE * counts.total() else LabelKind.MIXED


def _classify_name(words: list[str]) -> LabelKind:
    lowered = [word.lower() for word in words]
    if not ORGANIZATION_WORDS.isdisjoint(lowered):
        return LabelKind.ORGANIZATION
    has_middle_initial = len(words) == 3 and len(words[1]) == 1 and words[1].isupper()
    if lowered[0] in GIVEN_NAMES or lowered[0] in TITLES or has_middle_initial:
        return LabelKind.PERSON
    if lowered[0] in QUALIFIERS or not PLACE_WORDS.isdisjoint(lowered):
        return LabelKind.PLACE
    return LabelKind.UNKNOWN
