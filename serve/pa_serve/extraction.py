"""The steps of an extraction request, which the API and the try page share."""

import asyncio
import logging

from fastapi import HTTPException

from pa_model.errors import ArcloopError, ServiceError, StorageError
from pa_model.filtering import filter_by_score
from pa_serve.batching import extract_documents
from pa_serve.model_cache import LoadedModel, ModelCache
from pa_serve.schemas import ExtractRequest, ExtractResponse

logger = logging.getLogger(__name__)


async def select_model(models: ModelCache, name: str | None) -> LoadedModel:
    """Return the model that a request names, or the default one for None.

    Raises:
        HTTPException: 404 if there is no such model, and 503 if it is unavailable for now.
    """
    if name is None:
        if default := models.get_default():
            return default
        raise HTTPException(503, "No model is served yet. Wait for training, or name a `model`.")
    try:
        return await asyncio.to_thread(models.resolve_model, name)
    except ServiceError, StorageError:
        raise HTTPException(503, "The model registry is unavailable. Try again.") from None
    except ArcloopError as error:
        # The cause may contain the server's paths, so only the log gets it.
        logger.warning("A request named the model %r: %r", name, str(error))
        raise HTTPException(
            404,
            f"There is no model {name!r} that can be loaded. Omit `model`, or give a registered "
            "name, name@alias or name/version.",
        ) from None


async def run_extraction(models: ModelCache, request: ExtractRequest) -> ExtractResponse:
    """Return the predictions for `request`. Raises as `select_model` does."""
    loaded = await select_model(models, request.model)
    documents = await extract_documents(loaded, request.documents)
    if request.min_score:
        documents = await asyncio.to_thread(
            list, (filter_by_score(document, request.min_score) for document in documents)
        )
    return ExtractResponse.model_construct(model=loaded.name, documents=documents)
