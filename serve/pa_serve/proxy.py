"""Middleware for Ray Serve's HTTP proxy, which imports it by name."""

from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send


class SystemRouteMiddleware:
    """Forwards `/-/routes` and `/-/healthz`, which the proxy would answer without the API key."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") in ("/-/routes", "/-/healthz"):
            scope = {**scope, "path": f"/ray{scope['path']}"}
        await self._app(scope, receive, send)


def get_proxy_middleware() -> list[Middleware]:
    return [Middleware(SystemRouteMiddleware)]
