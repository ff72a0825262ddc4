import asyncio

import httpx
from fastapi import FastAPI

from pa_serve import middleware
from pa_serve.middleware import (
    MAX_BODY_BYTES,
    MAX_CONCURRENT_REQUESTS,
    add_middleware,
    exempt_from_api_key,
    limit_concurrency,
)


class BlockingApi:
    """An application whose `/work` route blocks until it is released."""

    def __init__(self, api_key=None):
        self.app, self.released, self.started = FastAPI(), asyncio.Event(), asyncio.Queue()
        add_middleware(self.app, api_key)
        limit_concurrency(self.app, "/work")
        transport = httpx.ASGITransport(self.app)
        self.client = httpx.AsyncClient(transport=transport, base_url="http://localhost")

        @self.app.post("/work")
        async def block():
            self.started.put_nowait(None)
            await self.released.wait()

        @self.app.post("/other")
        async def respond():
            pass

    def post(self, path, content=b""):
        return asyncio.ensure_future(self.client.post(path, content=content))


async def stall_upload():
    yield b"{"
    await asyncio.Event().wait()


def test_a_full_replica_rejects_only_limited_routes():
    async def run_requests():
        api = BlockingApi()
        pending = [api.post("/work") for _ in range(MAX_CONCURRENT_REQUESTS + 1)]
        (rejected,), _ = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        other = await api.post("/other")
        api.released.set()
        await asyncio.gather(*pending)
        return [r.status_code for r in (rejected.result(), other, await api.post("/work"))]

    assert asyncio.run(run_requests()) == [503, 200, 200]


def test_stalled_uploads_block_no_other_request():
    async def run_requests():
        api = BlockingApi()
        api.released.set()
        stalled = [api.post("/work", stall_upload()) for _ in range(MAX_CONCURRENT_REQUESTS)]
        return (await api.post("/work")).status_code, any(task.done() for task in stalled)

    assert asyncio.run(run_requests()) == (200, False)


def test_a_stalled_upload_times_out(monkeypatch):
    monkeypatch.setattr(middleware, "BODY_TIMEOUT_SECONDS", 0.01)

    async def run_request():
        return await BlockingApi().post("/work", stall_upload())

    assert asyncio.run(run_request()).status_code == 408


def test_large_bodies_are_processed_in_turn_and_buffered_up_to_a_limit(monkeypatch):
    body = bytes(MAX_BODY_BYTES // 2 + 1)
    monkeypatch.setattr(middleware, "MAX_BUFFERED_BYTES", 2 * len(body))

    async def run_requests():
        api = BlockingApi()
        large = [api.post("/work", body) for _ in range(3)]
        (rejected,), _ = await asyncio.wait(large, return_when=asyncio.FIRST_COMPLETED)
        small = await api.post("/other", b"{}")
        assert (rejected.result().status_code, small.status_code) == (503, 200)
        assert api.started.qsize() == 1
        api.released.set()
        return [
            r.status_code for r in (*await asyncio.gather(*large), await api.post("/work", body))
        ]

    assert asyncio.run(run_requests()) == [200, 200, 503, 200]


def test_only_exempt_paths_skip_the_api_key():
    async def run_requests():
        api = BlockingApi("key")
        exempt_from_api_key(api.app, "/other")
        return [(await api.post(path)).status_code for path in ("/other", "/other/", "/work")]

    assert asyncio.run(run_requests()) == [200, 401, 401]
