"""Documents, file formats and the tagger. Only the tagger's names import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pa_model.document import Document, Entity, Relation
from pa_model.errors import ArcloopError
from pa_model.visualization import render_document

if TYPE_CHECKING:
    from pa_model.config import TrainConfig
    from pa_model.extractor import Extractor
    from pa_model.formats import read
    from pa_model.graph import build_graph, write_graph
    from pa_model.training.run import train

__version__ = "0.1.0"

__all__ = [
    "ArcloopError",
    "Document",
    "Entity",
    "Extractor",
    "Relation",
    "TrainConfig",
    "build_graph",
    "read",
    "train",
    "write_graph",
]

# A notebook's display hook. It is attached here because the renderer imports `Document`.
Document._repr_html_ = render_document  # type: ignore[attr-defined]

_DEFERRED = {
    "Extractor": "pa_model.extractor",
    "TrainConfig": "pa_model.config",
    "build_graph": "pa_model.graph",
    "read": "pa_model.formats",
    "train": "pa_model.training.run",
    "write_graph": "pa_model.graph",
}


def __getattr__(name: str) -> Any:
    if name not in _DEFERRED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_DEFERRED[name]), name)
