"""What a request passes before it reaches a route: authentication and admission control."""

import asyncio
import base64
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 32 * 2**20
MAX_BUFFERED_BYTES = 256 * 2**20
"""The total size of the bodies that a replica holds before parsing them."""
SMALL_BODY_BYTES = 64 * 2**10
"""Larger bodies are parsed only while their total stays within MAX_BODY_BYTES."""
MAX_CONCURRENT_REQUESTS = 96
BODY_TIMEOUT_SECONDS = 20
"""The longest wait for the next part of a body."""

# Without a key, a web page could reach the loopback port through DNS rebinding.
_LOCAL_HOSTS = ["localhost", "127.0.0.1", "[::1]", "host.docker.internal"]


def add_middleware(app: FastAPI, api_key: str | None) -> None:
    """Add the limits, and check `api_key` or, without one, the Host header."""
    app.state.paths_without_api_key, app.state.limited_paths = set(), set()
    app.add_middleware(AdmissionMiddleware, limited_paths=app.state.limited_paths)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    if api_key:
        app.add_middleware(
            ApiKeyMiddleware, api_key=api_key, exempt_paths=app.state.paths_without_api_key
        )
    else:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOCAL_HOSTS)


def exempt_from_api_key(app: FastAPI, *paths: str) -> None:
    """Skip the API key check on exactly these paths. Their routes must authenticate callers."""
    app.state.paths_without_api_key.update(paths)


def limit_concurrency(app: FastAPI, *paths: str) -> None:
    """Count requests to these paths toward MAX_CONCURRENT_REQUESTS."""
    app.state.limited_paths.update(paths)


def has_credential(headers: Headers, secret: str) -> bool:
    """Return whether a request carries `secret` as a Bearer token or as the Basic password."""
    scheme, parameter = get_authorization_scheme_param(headers.get("authorization"))
    credential = parameter.strip().encode("latin-1")
    if scheme.lower() == "basic":
        # FastAPI's HTTPBasic rejects a password that is not ASCII.
        try:
            credential = base64.b64decode(credential).partition(b":")[2]
        except ValueError:
            return False
    elif scheme.lower() != "bearer":
        return False
    return secrets.compare_digest(credential, secret.encode())


class ApiKeyMiddleware:
    """Not a dependency, which would skip `/docs` and run only after the body is parsed."""

    def __init__(self, app: ASGIApp, api_key: str, exempt_paths: Collection[str]) -> None:
        self._app, self._api_key, self._exempt_paths = app, api_key, exempt_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        is_exempt = scope["type"] == "lifespan" or scope["path"] in self._exempt_paths
        if not is_exempt and not has_credential(Headers(scope=scope), self._api_key):
            app = JSONResponse(
                {"detail": "Send ARCLOOP_API_KEY as a Bearer token or as the Basic password."},
                status_code=401,
                headers={"WWW-Authenticate": 'Basic realm="arcloop"'},
            )
        await app(scope, receive, send)


class AdmissionMiddleware:
    """Bounds the memory and the concurrency of requests.

    A request is admitted only once its body has arrived, so a stalled upload blocks no other.
    """

    def __init__(self, app: ASGIApp, limited_paths: Collection[str]) -> None:
        self._app, self._limited_paths = app, limited_paths
        self._request_count = self._buffered_bytes = self._parsed_bytes = 0
        self._queue_lock, self._budget_changed = asyncio.Lock(), asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        body = bytearray()
        try:
            rejection = await self._read_body(receive, body)
            is_limited = scope["path"] in self._limited_paths
            if not rejection and is_limited and self._request_count >= MAX_CONCURRENT_REQUESTS:
                rejection = _make_busy_response()
            if rejection:
                return await rejection(scope, receive, send)
            messages: list[Message] = [{"type": "http.request", "body": bytes(body)}]

            async def replay_body() -> Message:
                return messages.pop() if messages else await receive()

            async with self._admit_request(len(body), is_limited):
                await self._app(scope, replay_body, send)
        finally:
            self._buffered_bytes -= len(body)

    async def _read_body(self, receive: Receive, body: bytearray) -> JSONResponse | None:
        """Append the request's body to `body`. Return the response if it is rejected."""
        while True:
            try:
                async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
                    message = await receive()
            except TimeoutError:
                detail = f"No part of the body arrived for {BODY_TIMEOUT_SECONDS} s."
                return JSONResponse({"detail": detail}, 408, {"Connection": "close"})
            if message["type"] == "http.disconnect":
                return JSONResponse({"detail": "The body is incomplete."}, 400)
            body += (chunk := message.get("body", b""))
            self._buffered_bytes += len(chunk)
            if len(body) > SMALL_BODY_BYTES and self._buffered_bytes > MAX_BUFFERED_BYTES:
                return _make_busy_response()
            if not message.get("more_body"):
                return None

    @asynccontextmanager
    async def _admit_request(self, body_size: int, is_limited: bool) -> AsyncIterator[None]:
        """Wait, in arrival order, until the body fits: parsed JSON takes many times its size."""
        size = body_size if body_size > SMALL_BODY_BYTES else 0
        self._request_count += is_limited
        try:
            if size:
                async with self._queue_lock:
                    while self._parsed_bytes + size > MAX_BODY_BYTES:
                        self._budget_changed.clear()
                        await self._budget_changed.wait()
            self._parsed_bytes += size
            try:
                yield
            finally:
                self._parsed_bytes -= size
                self._budget_changed.set()
        finally:
            self._request_count -= is_limited


def _make_busy_response() -> JSONResponse:
    detail = "This replica is busy. Try again, or run more replicas."
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})
