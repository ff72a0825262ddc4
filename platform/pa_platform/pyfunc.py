"""The MLflow loader module: a DataFrame of texts in, a DataFrame of predictions out.

Registered models store this module's name, so it must not move.
"""

from typing import Any

import pandas as pd

from pa_model.models.loading import load_model


class _DataFrameModel:
    def __init__(self, directory: str) -> None:
        self._model = load_model(directory)

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        documents = self._model.extract(frame["text"].tolist())
        return pd.DataFrame(
            [document.model_dump() for document in documents],
            index=frame.index,
            columns=["text", "entities", "relations", "uncertainty"],
        )


def _load_pyfunc(data_path: str) -> _DataFrameModel:
    """The entry point that MLflow calls in a loader module."""
    return _DataFrameModel(data_path)
