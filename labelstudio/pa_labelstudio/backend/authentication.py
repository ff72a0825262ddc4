"""Identifies the project that a request comes from. A project's secret opens only that project."""

from base64 import b64decode
from contextlib import suppress

from fastapi import HTTPException
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers

from pa_labelstudio.backend_client import BACKEND_USER
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.store import ProjectStore
from pa_platform.settings import Settings
from pa_serve.middleware import has_credential


class Authenticator:
    """Every method raises `HTTPException` 401 if the request lacks the credential that it needs."""

    def __init__(self, settings: Settings, store: ProjectStore) -> None:
        self._api_key = settings.api_key.get_secret_value() if settings.api_key else None
        self._store = store

    def identify_project(self, headers: Headers, uid: str) -> Connection | None:
        """Return the connection of the project `uid`, or None for a backend added by hand."""
        # A cloned server has the same uids, so the secret decides.
        candidates = [c for c in self._store.list_connections() if c.uid == uid]
        for connection in candidates:
            if has_credential(headers, connection.secret):
                return connection
        has_api_key = self._has_api_key(headers)
        if has_api_key and len(candidates) <= 1:
            return next(iter(candidates), None)
        # A project whose connection is damaged must not get the default model either.
        if candidates or self._api_key or _has_backend_user(headers):
            raise _build_unauthorized_error()
        return None

    def require_any_credential(self, headers: Headers) -> None:
        if self._api_key is None or self._has_api_key(headers):
            return
        if not any(has_credential(headers, c.secret) for c in self._store.list_connections()):
            raise _build_unauthorized_error()

    def _has_api_key(self, headers: Headers) -> bool:
        return self._api_key is not None and has_credential(headers, self._api_key)


def _has_backend_user(headers: Headers) -> bool:
    scheme, value = get_authorization_scheme_param(headers.get("authorization"))
    with suppress(ValueError):
        return scheme.lower() == "basic" and b64decode(value).startswith(
            f"{BACKEND_USER}:".encode()
        )
    return False


def _build_unauthorized_error() -> HTTPException:
    return HTTPException(
        401,
        "Run `arcloop connect` to give this project its credentials, or send ARCLOOP_API_KEY.",
        {"WWW-Authenticate": 'Basic realm="arcloop"'},
    )
