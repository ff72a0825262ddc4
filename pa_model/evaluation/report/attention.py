"""Builds a report's attention maps, which are the paper's Figure 5."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pa_model.document import Document, Entity, Relation
from pa_model.evaluation.report.cases import describe_with_types
from pa_model.visualization import render_attention

type Prediction = tuple[Document, Relation]


class AttentionModel(Protocol):
    """The part of `Model` that a report uses. Importing `Model` here would make a cycle."""

    def compute_attention(self, document: Document, relation: Relation) -> list[Entity]: ...


@dataclass(frozen=True)
class AttentionMap:
    caption: str
    html: str


def select_best_by_label(predicted: Sequence[Document]) -> list[Prediction]:
    """Return the highest-scoring predicted relation of each label, in the order of labels."""
    predictions = ((document, r) for document in predicted for r in document.relations)
    best = {p[1].label or "": p for p in sorted(predictions, key=lambda p: p[1].score or 0)}
    return [best[label] for label in sorted(best)]


def build_attention_maps(
    model: AttentionModel, predictions: Iterable[Prediction]
) -> list[AttentionMap]:
    """Return a map for each prediction for which `model` has attention weights."""
    maps = []
    for document, relation in predictions:
        if words := model.compute_attention(document, relation):
            html = render_attention(document, relation, words)
            maps.append(AttentionMap(describe_with_types(document, relation), html))
    return maps
