"""The header of a WebAnno TSV 3 file, which declares the layers and their columns."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

FIRST_LAYER_COLUMN = 3

_BUILT_IN_PACKAGE = "de.tudarmstadt.ukp.dkpro.core.api."
_BASE_LAYER_PREFIX = "BT_"
_SLOT_PREFIX = "ROLE_"
_ID_FEATURES = ("id", "identifier", "identity")
_LABEL_FEATURES = ("value", "label", "labels", "type", "category", "entity", "relation", "tag")
"""How the names of features that hold a label end."""


class LayerKind(StrEnum):
    SPAN = "#T_SP"
    CHAIN = "#T_CH"
    RELATION = "#T_RL"


class Layer(NamedTuple):
    kind: LayerKind
    name: str
    features: list[str]
    """One for each column."""
    first_column: int

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def last_column(self) -> int:
        return self.first_column + len(self.features) - 1

    @property
    def base_layer(self) -> str:
        """The name of the span layer whose annotations a relation layer connects."""
        return self.features[-1].removeprefix(_BASE_LAYER_PREFIX)

    @property
    def has_slots(self) -> bool:
        return any(feature.startswith(_SLOT_PREFIX) for feature in self.features)

    @property
    def holds_entities(self) -> bool:
        """Whether this is a custom span layer or named entities, unlike parts of speech."""
        is_linguistic = self.name.startswith(_BUILT_IN_PACKAGE) and ".ner." not in self.name
        return self.kind is LayerKind.SPAN and not is_linguistic

    def list_label_columns(self) -> list[int]:
        """Return the columns that can hold the label, in order of preference."""
        columns = [
            (feature.lower(), self.first_column + index)
            for index, feature in enumerate(self.features)
            if feature
            and not feature.startswith((_BASE_LAYER_PREFIX, _SLOT_PREFIX))
            and not self.features[index - 1 if index else 0].startswith(_SLOT_PREFIX)
        ]
        columns = [(name, column) for name, column in columns if not name.endswith(_ID_FEATURES)]
        preferred = [column for name, column in columns if name.endswith(_LABEL_FEATURES)]
        return preferred or [column for _, column in columns]


def parse_layers(lines: Sequence[str]) -> Iterator[Layer]:
    """Yield the layers that `lines` declare, such as `#T_SP=custom.Span|label`."""
    column = FIRST_LAYER_COLUMN
    for line in lines:
        marker, _, declaration = line.rstrip().partition("=")
        if marker in tuple(LayerKind):
            name, *features = declaration.split("|")
            layer = Layer(LayerKind(marker), name, features or [""], column)
            column = layer.last_column + 1
            yield layer
