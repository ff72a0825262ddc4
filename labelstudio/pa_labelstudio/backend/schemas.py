"""The request bodies. Label Studio's other fields, which include credentials, are never read."""

from datetime import datetime

from pydantic import BaseModel, Field, JsonValue

from pa_model.document import Document
from pa_model.formats.label_studio import Json


class SetupRequest(BaseModel):
    project: str = ""
    label_config: str | None = Field(default=None, alias="schema")


class InteractiveContext(BaseModel):
    result: list[Json] = []


class PredictParams(BaseModel):
    context: InteractiveContext | None = None


class ProjectRequest(BaseModel):
    project: str = ""
    label_config: str


class PredictRequest(ProjectRequest):
    tasks: list[Json]
    params: PredictParams | None = None


class TextsRequest(ProjectRequest):
    documents: list[Document]
    training_ids: frozenset[int | str] = frozenset()


class EventProject(BaseModel):
    id: int
    created_at: datetime
    label_config: str | None = None


class EventAnnotation(BaseModel):
    result: list[Json] | None = None
    was_cancelled: bool = False


class WebhookEvent(BaseModel):
    action: str
    project: EventProject | None = None
    task: Json | None = None
    # Other actions send a list here.
    annotation: EventAnnotation | JsonValue = Field(default=None, union_mode="left_to_right")
