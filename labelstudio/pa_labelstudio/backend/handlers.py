"""What the route handlers share: a thread pool, and the translation of errors."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from fastapi import HTTPException

from pa_model.errors import ArcloopError, InputError
from pa_serve.middleware import MAX_CONCURRENT_REQUESTS

_executor = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS, "backend-request")


async def run_in_request_thread[Result](function: Callable[[], Result]) -> Result:
    """Call a function that waits for models. In asyncio's small pool, it would delay /setup."""
    return await asyncio.wrap_future(_executor.submit(function))


@contextmanager
def translate_errors() -> Iterator[None]:
    try:
        yield
    except ArcloopError as error:
        raise HTTPException(422 if isinstance(error, InputError) else 503, str(error)) from None
