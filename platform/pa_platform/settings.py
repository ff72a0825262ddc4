"""The settings that arcloop reads from environment variables."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pa_model.errors import InputError
from pa_platform.workspace import Workspace


def _reject_uri(value: object) -> object:
    if isinstance(value, str) and "://" in value:
        raise ValueError("it must be a directory, not a URI; mount the storage and give its path")
    return value


# Absolute, because Ray's processes have their own working directories.
AbsolutePath = Annotated[
    Path, BeforeValidator(_reject_uri), AfterValidator(lambda path: path.expanduser().resolve())
]
# To Ray, "local" means a new cluster. The embedded one is that, confined to loopback.
RayAddress = Annotated[str | None, AfterValidator(lambda text: None if text == "local" else text)]


class Settings(BaseSettings):
    """Each field is read from `ARCLOOP_<NAME>`, except those with a `validation_alias`."""

    model_config = SettingsConfigDict(
        env_prefix="ARCLOOP_", env_ignore_empty=True, validate_by_name=True, frozen=True
    )

    home: AbsolutePath = Path(".arcloop")
    api_key: SecretStr | None = None
    ray_address: RayAddress = Field(default=None, validation_alias="RAY_ADDRESS")
    tracking_uri: str | None = Field(default=None, validation_alias="MLFLOW_TRACKING_URI")

    checkpoint_seconds: float = Field(default=120, ge=0)
    """The minimum interval between checkpoints, which are written at the end of an epoch."""

    idle_seconds: float = Field(default=120, gt=0)
    """The time without changes after which any number of changes starts a retraining."""
    poll_seconds: float = Field(default=60, gt=0)
    """The interval between reads of the annotations when no webhook arrives."""
    pool_size: int = Field(default=500, ge=0)
    """The number of unlabeled tasks that are predicted after each promotion."""
    teacher: Literal["local", "dictionary"] = "local"
    """The teacher of a project that has no label file."""

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.home)


def load_settings() -> Settings:
    """Read the settings from the environment.

    Raises:
        InputError: A variable is invalid, or a Ray job has no ARCLOOP_HOME.
    """
    try:
        settings = Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"ARCLOOP_{str(problem['loc'][0]).upper()}: {problem['msg']}") from None
    # A job's working directory is a temporary copy, so a model trained there would be lost.
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ and "home" not in settings.model_fields_set:
        raise InputError(
            "in a Ray job, set ARCLOOP_HOME to a directory that every node shares, and "
            "MLFLOW_TRACKING_URI to your MLflow server."
        )
    return settings
