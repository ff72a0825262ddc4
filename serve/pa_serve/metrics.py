"""The Prometheus metrics of a replica."""

import secrets
import time

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        # A scrape reaches one replica of several, so each needs its own time series.
        self._replica_id = secrets.token_hex(4)
        ProcessCollector(registry=self.registry)
        self._requests = Histogram(
            "arcloop_request_seconds",
            "How long requests take.",
            ["replica", "route", "status"],
            registry=self.registry,
        )
        self._documents = Counter(
            "arcloop_documents",
            "Documents tagged by /v1/extract.",
            ["replica", "model"],
            registry=self.registry,
        )

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(self._replica_id, route, status).observe(seconds)

    def count_documents(self, model: str, document_count: int) -> None:
        self._documents.labels(self._replica_id, model).inc(document_count)


class MetricsMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time, status = time.monotonic(), 500

        async def record_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, record_status)
        finally:
            if scope["type"] == "http":
                # A label for each unknown path would let a caller create unlimited series.
                route = scope["path"] if "route" in scope else "other"
                self._metrics.count_request(route, status, time.monotonic() - start_time)
