"""A project's labels with their descriptions, and the label file that holds them."""

from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from pa_model.errors import InputError

LABEL_FILE_SUFFIXES = (".yaml", ".yml")


def _wrap_string(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_wrap_string)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EntityLabel(_Section):
    description: str | None = None
    terms: Names = ()
    """Strings that are always entities of this label."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, list):
            return {"terms": given}
        return {"description": given or None} if isinstance(given, str | None) else given


class RelationLabel(_Section):
    head: Names = ()
    """The entity labels that a head may have. Empty allows all."""
    tail: Names = ()
    template: str | None = None
    """A sentence that states the relation, with `{head}` and `{tail}`."""
    description: str | None = None
    symmetric: bool = False

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, str | None):
            return {"template" if "{head}" in (given or "") else "description": given or None}
        return given

    @field_validator("template")
    @classmethod
    def _check_placeholders(cls, template: str | None) -> str | None:
        fields = {part[1:] for part in Formatter().parse(template or "") if part[1] is not None}
        if template is not None and fields != {("head", "", None), ("tail", "", None)}:
            raise ValueError("must contain {head} and {tail}, and no other placeholder")
        return template


class LocalTeacherConfig(_Section):
    type: Literal["local"] = "local"
    entity_model: str = "dslim/bert-base-NER"
    """A token classification checkpoint: a Hugging Face name or a directory."""
    entailment_model: str = "cross-encoder/nli-deberta-v3-xsmall"


class DictionaryTeacherConfig(_Section):
    type: Literal["dictionary"] = "dictionary"


class LlmTeacherConfig(_Section):
    type: Literal["llm"] = "llm"
    url: str = Field(pattern=r"^https?://")
    """The base URL of an OpenAI-compatible API."""
    model: str
    api_key_variable: str | None = None
    """The environment variable that holds the key. There is no default, so none leaks."""
    timeout_seconds: float = Field(default=120, gt=0)
    max_requests: int = Field(default=1000, ge=0)
    max_concurrent_requests: int = Field(default=4, ge=1)
    examples: int = Field(default=5, ge=0)
    parameters: dict[str, JsonValue] = {}
    """Extra fields of each request, such as `temperature`."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if not parts.hostname or parts.port == 0 or "@" in parts.netloc or parts.query:
            raise ValueError(
                "must have a host, and no password or query; put a key in an environment variable"
            )
        return url

    @field_validator("api_key_variable")
    @classmethod
    def _check_variable_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError("must be the upper-case name of an environment variable, not the key")
        return name


TeacherConfig = Annotated[
    LocalTeacherConfig | DictionaryTeacherConfig | LlmTeacherConfig, Field(discriminator="type")
]


class LabelSet(_Section):
    entities: dict[Name, EntityLabel] = Field(min_length=1)
    relations: dict[Name, RelationLabel] = {}
    teacher: TeacherConfig = LocalTeacherConfig()

    @field_validator("entities", "relations", mode="before")
    @classmethod
    def _merge_list_items(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given or {}
        items = (item if isinstance(item, dict) else {str(item): None} for item in given)
        return {name: fields for item in items for name, fields in item.items()}

    @field_validator("teacher", mode="before")
    @classmethod
    def _add_teacher_type(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {"type": "llm" if "url" in given else "local"} | given
        return {"type": given or "local"} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_entity_labels(self) -> Self:
        for name, relation in self.relations.items():
            if unknown := [n for n in relation.head + relation.tail if n not in self.entities]:
                raise ValueError(
                    f"relation {name!r} names the entity label {unknown[0]!r}, which is not one "
                    f"of: {', '.join(self.entities)}"
                )
        return self


class _LabelFileLoader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads each scalar but null as a string, so that the label NO and the term 1.10 stay text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        character: [resolver for resolver in resolvers if resolver[0].endswith((":null", ":merge"))]
        for character, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for index, key in enumerate(keys) if key in keys[:index]]:
            raise yaml.YAMLError(f"{repeated[0]!r} is defined twice")
        return super().construct_mapping(node, deep)


def is_label_file(path: str | Path) -> bool:
    """Return whether `path` is a file that is named like a label file."""
    return Path(path).suffix.lower() in LABEL_FILE_SUFFIXES and Path(path).is_file()


def read_label_file(path: str | Path) -> LabelSet:
    """Read a YAML label file. See docs/teachers.md.

    Raises:
        InputError: The file cannot be read, or a field is missing, unknown or invalid.
    """
    try:
        content = Path(path).read_bytes()
        fields = yaml.load(content, _LabelFileLoader)
        if not isinstance(fields, dict):
            raise yaml.YAMLError("it needs a field `entities`, such as `entities: [Person, City]`")
        if "teacher" in fields:  # Its parameters keep their types.
            fields["teacher"] = yaml.safe_load(content)["teacher"] or "local"
        _read_term_files(fields, Path(path).parent)
        return LabelSet.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        location = "".join(f"{part}: " for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}: {location}{message}") from None
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as a label file: {error}") from None


def _read_term_files(fields: dict[str, Any], directory: Path) -> None:
    """Replace each entity label's `terms_file` with that file's lines, in place."""
    entities = fields.get("entities")
    for group in entities if isinstance(entities, list) else [entities]:
        for label in group.values() if isinstance(group, dict) else ():
            if isinstance(label, dict) and "terms_file" in label:
                text = (directory / str(label.pop("terms_file"))).read_text("utf-8-sig")
                lines = filter(None, map(str.strip, text.splitlines()))
                label["terms"] = [*_wrap_string(label.get("terms")), *lines]
