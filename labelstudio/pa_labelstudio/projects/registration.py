"""arcloop's ML backend and webhook in a Label Studio project. Callers hold the project's lock."""

from pa_labelstudio.backend_client import BACKEND_PATH, BACKEND_USER
from pa_labelstudio.client import BackendInfo, ProjectClient, WebhookInfo
from pa_labelstudio.projects.connection import Connection
from pa_model.errors import InputError

# Stored in Label Studio, where it identifies the backend after its URL has changed.
_DESCRIPTION = "arcloop draws spans and arcs, and learns from your corrections."


def find_backend(client: ProjectClient, connection: Connection) -> BackendInfo | None:
    """Return arcloop's ML backend, or None if the project has no backend.

    Raises:
        InputError: The project has only backends of other programs.
    """
    backends = client.list_backends()
    own_backend = next((b for b in backends if _is_own_backend(b, connection)), None)
    if backends and not own_backend:
        raise InputError(
            f"the project already has the model {backends[0].title!r}, and Label Studio calls "
            "only one. Remove it under Settings > Model, and connect again."
        )
    return own_backend


def register_backend(client: ProjectClient, connection: Connection, version: str) -> None:
    """Create or update the backend and the webhook, with the project's secret.

    Live predictions need the selected version to equal the backend's title, and uncertainty
    sampling needs it to equal the predictions' version. So the title is `version`.
    """
    url, backend = _get_backend_url(connection), find_backend(client, connection)
    had_selection = backend or client.get_project().model_version
    auth = (BACKEND_USER, connection.secret)
    client.save_backend(backend.id if backend else None, url, version, _DESCRIPTION, auth)
    if not had_selection:
        # Label Studio selects a new backend itself, which would hide imported predictions.
        client.update_project(model_version="")
    # The webhook that Label Studio creates with a backend has no credentials.
    webhooks = _list_own_webhooks(client, connection, [backend] if backend else [])
    client.save_webhook(webhooks[0].id if webhooks else None, f"{url}/webhook", connection.secret)


def unregister_backend(client: ProjectClient, connection: Connection) -> None:
    backends = [b for b in client.list_backends() if _is_own_backend(b, connection)]
    for webhook in _list_own_webhooks(client, connection, backends):
        client.delete_webhook(webhook.id)
    for backend in backends:
        client.delete_backend(backend.id)


def _get_backend_url(connection: Connection) -> str:
    return f"{connection.backend_url}{BACKEND_PATH}"


def _is_own_backend(backend: BackendInfo, connection: Connection) -> bool:
    is_own_url = backend.url.rstrip("/") == _get_backend_url(connection)
    return is_own_url or backend.description == _DESCRIPTION


def _list_own_webhooks(
    client: ProjectClient, connection: Connection, backends: list[BackendInfo]
) -> list[WebhookInfo]:
    urls = [_get_backend_url(connection), *(backend.url.rstrip("/") for backend in backends)]
    return [w for w in client.list_webhooks() if w.url in {f"{url}/webhook" for url in urls}]
