"""The request and response bodies of the HTTP API, and their size limits."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from pa_model.document import Document

MAX_DOCUMENTS = 10_000
MAX_CHARACTERS = 1_000_000
MAX_GIVEN_ENTITIES = 2_000


def validate_document_size(document: Document) -> Document:
    """Return `document`. Raise ValueError if it exceeds a limit or is not valid Unicode."""
    if len(document.text) > MAX_CHARACTERS:
        raise ValueError(
            f"text has {len(document.text):,} characters; the maximum is {MAX_CHARACTERS:,}. "
            "Split the document."
        )
    if len(document.entities) > MAX_GIVEN_ENTITIES:
        raise ValueError(
            f"entities has {len(document.entities):,} items; the maximum is "
            f"{MAX_GIVEN_ENTITIES:,}. Split the document."
        )
    try:
        document.to_json()
    except ValueError:
        raise ValueError("the document contains an unpaired surrogate. Remove it.") from None
    return document


_LimitedDocument = Annotated[Document, AfterValidator(validate_document_size)]
_ModelName = Annotated[
    str | None,
    Field(
        max_length=200,
        description="`name`, `name@alias` or `name/version`. By default, the served model.",
    ),
]


class ExtractRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"documents": [{"text": "Norvex owns Talmo."}]}]},
    )

    documents: list[_LimitedDocument] = Field(max_length=MAX_DOCUMENTS, fail_fast=True)
    model: _ModelName = None
    min_score: float = Field(
        default=0.0, ge=0, le=1, description="Entities and relations below it are left out."
    )


class AttentionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    document: _LimitedDocument
    relation_index: int = Field(ge=0)
    model: _ModelName = None

    @model_validator(mode="after")
    def _check_relation_index(self) -> Self:
        if self.relation_index >= (relation_count := len(self.document.relations)):
            raise ValueError(
                f"relation_index is {self.relation_index}, but the document has "
                f"{relation_count} relations"
            )
        return self


class ExtractResponse(BaseModel):
    model: str
    documents: list[Document]


class DrawingResponse(BaseModel):
    extraction: ExtractResponse
    html: str


class ModelDescription(BaseModel):
    model: str
    run_id: str | None
    preset: str | None = Field(description="Null for a teacher.")
    entity_labels: list[str]
    relation_labels: list[str | None]
