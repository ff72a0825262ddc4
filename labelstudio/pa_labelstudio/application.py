"""The endpoint with the Label Studio backend mounted, as a Ray Serve application."""

from pydantic import BaseModel, ConfigDict
from ray import serve

from pa_model.errors import InputError
from pa_platform.settings import Settings, load_settings
from pa_serve.deployment import build_application

_BACKEND_EXTENSION = "pa_labelstudio.backend.routes:mount_backend"


class ApplicationArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None


def build_application_with_backend(
    settings: Settings, model: str | None, replicas: int = 1
) -> serve.Application:
    return build_application(settings, model, [_BACKEND_EXTENSION], replicas)


def build(arguments: ApplicationArguments) -> serve.Application:
    """The `import_path` of a Serve config. The config's host is unknown, so a key is required."""
    settings = load_settings()
    if not settings.api_key:
        raise InputError("set ARCLOOP_API_KEY in the environment that the Ray cluster starts in.")
    return build_application_with_backend(settings, arguments.model)
