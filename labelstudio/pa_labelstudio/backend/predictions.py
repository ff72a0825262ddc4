"""Turns tasks into predictions in the form that Label Studio stores."""

import asyncio
import logging

from pa_labelstudio.client import ProjectClient
from pa_labelstudio.labeling_config import LabelingConfig
from pa_labelstudio.suggestions import compute_task_score, filter_suggestions
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.formats.label_studio import Json, TaskContent
from pa_serve.batching import extract_documents
from pa_serve.model_cache import LoadedModel
from pa_serve.schemas import validate_document_size

logger = logging.getLogger(__name__)

type TaskResult = Json | list[Json]
"""A prediction, or an empty list, for which Label Studio stores nothing and so asks again."""


async def predict_tasks(
    tasks: list[Json], config: LabelingConfig, model: LoadedModel, client: ProjectClient | None
) -> list[TaskResult]:
    """Return one entry for each task, in order. A task that cannot be read gets no prediction."""
    contents = await asyncio.to_thread(lambda: [read_content(t, config, client) for t in tasks])
    documents = [Document(text=content.text) for content in contents if content]
    predicted = map(filter_suggestions, await extract_documents(model, documents))
    return [
        build_prediction(next(predicted), content, config, model.name) if content else []
        for content in contents
    ]


def read_content(
    task: Json, config: LabelingConfig, client: ProjectClient | None
) -> TaskContent | None:
    """Return the task's content, or log why it cannot be predicted and return None."""
    try:
        if client:
            content = client.read_content(task, config)
        else:
            content = config.parse_content(config.require_text_field(task))
        validate_document_size(Document(text=content.text))
    except (InputError, ValueError) as error:
        logger.warning("task %r gets no prediction: %s", task.get("id"), str(error))
        return None
    return content


def build_prediction(
    suggestion: Document, content: TaskContent, config: LabelingConfig, version: str
) -> Json:
    """Return the prediction that shows all of `suggestion`, whose text is that of `content`."""
    return {
        "result": config.build_result(suggestion, content),
        "score": compute_task_score(suggestion),
        "model_version": version,
    }
