"""Renders documents as HTML that needs no script, font or network."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pa_model.document import Document, Entity, Relation
from pa_model.visualization.attention import shade_words
from pa_model.visualization.layout import ERROR_MARK, DocumentLayout, compute_layout
from pa_model.visualization.typesetting import NARROW_LINE_WIDTH

if TYPE_CHECKING:
    from jinja2 import Environment

_HUES = (212, 24, 140, 282, 350, 182, 48, 248, 92, 318)


class _Figure(NamedTuple):
    document: Document
    layouts: list[DocumentLayout]
    """The wide layout and, unless that fits a phone, a narrow one. CSS selects between them."""
    marked_entities: set[int]
    marked_relations: set[int]


def render_document(document: Document, marked: Collection[Entity | Relation] = ()) -> str:
    """Return an HTML fragment. It includes its styles, which affect nothing outside it.

    Its colors follow the `color-scheme` of the page, and its line width that of its container.

    Args:
        document: The document to draw.
        marked: Those of its entities and relations to draw as errors.
    """
    figures = [_build_figure(document, set(marked))]
    return _render_template("fragment.html", figures=figures, hues=_assign_hues([document]))


def render_page(documents: Iterable[Document]) -> str:
    """Return a complete HTML page."""
    documents = list(documents)
    figures = (_build_figure(document, set()) for document in documents)
    return _render_template("page.html", figures=figures, hues=_assign_hues(documents))


def render_attention(document: Document, relation: Relation, words: Sequence[Entity]) -> str:
    """Return an HTML fragment with the words shaded by attention weight, and a legend.

    Args:
        document: The document that has `relation`.
        relation: Its head and its tail are marked.
        words: The result of `Model.compute_attention`. If it is empty, the fragment says so.
    """
    return _render_template(
        "attention.html",
        words=shade_words(document, relation, words),
        max_weight=max((word.score or 0.0 for word in words), default=0.0),
    )


def _build_figure(document: Document, marked: set[Entity | Relation]) -> _Figure:
    def find_marked_indices(items: Sequence[Entity | Relation]) -> set[int]:
        return {index for index, item in enumerate(items) if marked and item in marked}

    marked_relations = find_marked_indices(document.relations)
    layouts = [compute_layout(document, marked_relations=marked_relations)]
    if layouts[0].width > NARROW_LINE_WIDTH:
        layouts.append(compute_layout(document, NARROW_LINE_WIDTH, marked_relations))
    return _Figure(document, layouts, find_marked_indices(document.entities), marked_relations)


def _render_template(name: str, **variables: object) -> str:
    return _get_environment().get_template(name).render(error_mark=ERROR_MARK, **variables)


def _assign_hues(documents: list[Document]) -> dict[str, int]:
    """Hash each label to a hue, so that it is stable across pages unless two labels collide."""
    entities = {entity.label for document in documents for entity in document.entities}
    relations = {r.label or "" for document in documents for r in document.relations}
    hues: dict[str, int] = {}
    for labels in (relations - entities, entities):
        unused_hues: list[int] = []
        for label in sorted(labels):
            unused_hues = unused_hues or list(_HUES)
            index = zlib.crc32(label.encode()) % len(_HUES)
            hues[label] = next(hue for hue in _HUES[index:] + _HUES[:index] if hue in unused_hues)
            unused_hues.remove(hues[label])
    return hues


@cache
def _get_environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: round(value, 1) if isinstance(value, float) else value,
    )
