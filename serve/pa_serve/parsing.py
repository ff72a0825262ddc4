"""Parses large request bodies off the event loop, so that `/health` stays responsive."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from pa_serve.middleware import SMALL_BODY_BYTES

MAX_VALIDATION_ERRORS = 10


class ThreadedParsingRoute(APIRoute):
    """Validates a large JSON body in a thread. FastAPI accepts the resulting model as it is."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()
        schema: Any = self.body_field.field_info.annotation if self.body_field else None
        if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            return handle_request

        class ThreadedRequest(Request):
            async def json(self) -> Any:
                body = await self.body()
                if len(body) <= SMALL_BODY_BYTES:
                    return await super().json()
                return await asyncio.to_thread(_parse_body, schema, body)

        async def handle_with_threaded_parsing(request: Request) -> Response:
            return await handle_request(ThreadedRequest(request.scope, request.receive))

        return handle_with_threaded_parsing


def _parse_body(schema: type[BaseModel], body: bytes) -> Any:
    # The hook is Python code, at which the event loop's thread can take the GIL.
    content = json.loads(body, object_hook=lambda fields: fields)
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        errors = error.errors(include_url=False, include_input=False)[:MAX_VALIDATION_ERRORS]
        located = [{**item, "loc": ("body", *item["loc"])} for item in errors]
        raise HTTPException(422, summarize_errors(located)) from None


def summarize_errors(errors: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return the first validation errors without their input, which may be huge or unencodable."""
    return [
        {
            "loc": [part if isinstance(part, int) else ascii(part)[1:-1] for part in item["loc"]],
            "msg": item["msg"],
            "type": item["type"],
        }
        for item in errors[:MAX_VALIDATION_ERRORS]
    ]
