"""A model's labels, and the combinations of them that its training data had."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from pa_model.text.examples import UNTYPED_RELATION, Example, assign_layers

LabelKind = Literal["entity", "relation"]

UNKNOWN_TYPE = 0
"""The type id of a given entity whose label the model lacks. It matches any type."""


class Schema(BaseModel):
    """Labels are only appended, so a warm start finds the weights of each at the same index."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    labels: list[tuple[LabelKind, str]] = []
    signatures: list[tuple[str, str, str]] = []
    """Each (head label, relation label, tail label) of the training data. No other is predicted."""
    layers: int = 1
    """The maximum number of entities that cover one word."""
    self_relations: bool = False

    @cached_property
    def entity_labels(self) -> list[str]:
        return [label for kind, label in self.labels if kind == "entity"]

    @cached_property
    def relation_labels(self) -> list[str]:
        return [label for kind, label in self.labels if kind == "relation"]

    @cached_property
    def type_ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.entity_labels, UNKNOWN_TYPE + 1)}

    @cached_property
    def relation_ids(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.relation_labels)}

    def build_signature_mask(self) -> NDArray[np.bool_]:
        """Return which relations each pair of type ids allows: [types, types, relations]"""
        type_count = len(self.type_ids) + 1
        mask = np.zeros((type_count, type_count, len(self.relation_ids)), dtype=bool)
        for head, label, tail in self.signatures:
            heads, tails = [self.type_ids[head], UNKNOWN_TYPE], [self.type_ids[tail], UNKNOWN_TYPE]
            mask[np.ix_(heads, tails, [self.relation_ids[label]])] = True
        return mask

    def extend_with(self, examples: Sequence[Example]) -> Self:
        """Return a schema that also has the labels and signatures of `examples`."""
        signatures = {
            (example.spans[head].label, label, example.spans[tail].label)
            for example in examples
            for head, tail, label in example.relations
            if label is not None
        }
        # Once relations have labels, a previous model's untyped relation must not be predicted.
        signatures |= {previous for previous in self.signatures if previous[1] != UNTYPED_RELATION}
        labels: set[tuple[LabelKind, str]] = {("relation", label) for _, label, _ in signatures}
        labels |= {("entity", span.label) for example in examples for span in example.spans}
        return type(self)(
            labels=self.labels + sorted(labels - set(self.labels)),
            signatures=sorted(signatures),
            layers=max([self.layers, *(len(assign_layers(e.spans)) for e in examples)]),
            self_relations=self.self_relations
            or any(r.head == r.tail for example in examples for r in example.relations),
        )
