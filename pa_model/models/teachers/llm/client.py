"""Sends chat completion requests to the one endpoint that the label file names."""

import os
from http import HTTPStatus
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, Field, ValidationError

from pa_model.errors import InputError, ServiceError
from pa_model.formats.notes import quote_text
from pa_model.labels import LlmTeacherConfig
from pa_model.models.teachers.llm.errors import RejectedRequestError, UnusableReplyError

MAX_RETRIES = 3
"""After a timeout, a connection error, or HTTP 429 or 5xx. The client obeys `Retry-After`."""
_MAX_QUOTED_LENGTH = 300
_ALLOWED_HEADERS = frozenset(
    ["accept", "accept-encoding", "content-length", "content-type", "host", "user-agent"]
)
_REJECTED_CONTENT_STATUSES = (400, 413, 422)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class ChatClient:
    """Threads may share an instance.

    Raises:
        InputError: The variable `config.api_key_variable` holds no valid key.
    """

    def __init__(self, config: LlmTeacherConfig) -> None:
        self._config = config
        self._api_key = _read_api_key(config.api_key_variable)
        http_client = httpx2.Client(
            follow_redirects=False,
            # A proxy from the environment could read the key and the text of an http request.
            trust_env=config.url.startswith("https:"),
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.OpenAI(
            base_url=config.url,
            api_key="unused",
            timeout=config.timeout_seconds,
            max_retries=MAX_RETRIES,
            http_client=http_client,
        )

    def request_completion(self, body: dict[str, Any]) -> str:
        """Return the content of the reply. No error chains the client's, which holds the key.

        Raises:
            UnusableReplyError: The reply is truncated, refused or rejected for this text.
            RejectedRequestError: The endpoint is unreachable or answered with an error status.
            ServiceError: The request timed out, or the response is not a chat completion.
        """
        request = f"POST {self._config.url.rstrip('/')}/chat/completions"
        try:
            response = self._client.post("/chat/completions", cast_to=str, body=body)
            choice = _Completion.model_validate_json(response).choices[0]
        except openai.APITimeoutError:
            raise ServiceError(
                f"{request} timed out {MAX_RETRIES + 1} times after "
                f"{self._config.timeout_seconds:g} s; raise the teacher's `timeout_seconds`, or "
                "lower its `max_concurrent_requests`"
            ) from None
        except openai.APIConnectionError as error:
            cause = self._quote_without_key(str(error.__cause__ or error))
            raise RejectedRequestError(
                f"{request} failed with {cause}; start the server, or correct the teacher's `url`"
            ) from None
        except openai.APIStatusError as error:
            raise self._translate_status_error(request, error.response) from None
        except ValidationError:
            raise ServiceError(
                f"{request} returned {self._quote_without_key(response)}, which is not a chat "
                "completion; the teacher's `url` usually ends in /v1"
            ) from None
        if choice.finish_reason == "length":
            raise UnusableReplyError("the reply was truncated at the endpoint's token limit")
        if choice.finish_reason == "content_filter" or not choice.message.content:
            raise UnusableReplyError("the reply is empty or was refused")
        return choice.message.content

    def _set_headers(self, request: httpx2.Request) -> None:
        """The client adds headers from OPENAI_* variables, which may be meant for another host."""
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        if self._api_key:
            request.headers["authorization"] = f"Bearer {self._api_key}"

    def _translate_status_error(self, request: str, response: httpx2.Response) -> ServiceError:
        summary = f"{request} returned HTTP {response.status_code}"
        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            # Such a response may quote part of the key.
            variable = self._config.api_key_variable or "a variable named by `api_key_variable`"
            return RejectedRequestError(f"{summary}; put a valid API key in {variable}")
        summary += f": {self._quote_without_key(response.text)}"
        if response.status_code in _REJECTED_CONTENT_STATUSES:
            return UnusableReplyError(summary)
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            remedy = "check your quota, or lower the teacher's `max_concurrent_requests`"
        elif response.is_server_error:
            remedy = "try again later"
        else:
            remedy = "check the teacher's `url` and `model`"
        return RejectedRequestError(f"{summary}; {remedy}")

    def _quote_without_key(self, text: str) -> str:
        redacted = text.replace(self._api_key, "***") if self._api_key else text
        return quote_text(redacted, _MAX_QUOTED_LENGTH)


def _read_api_key(variable: str | None) -> str | None:
    if variable is None:
        return None
    api_key = os.environ.get(variable, "").strip()
    if not (api_key and api_key.isascii() and api_key.isprintable()):
        raise InputError(
            f"the environment variable {variable}, which the teacher's `api_key_variable` names, "
            "is unset or has characters that no API key has; export the endpoint's key in it"
        )
    return api_key
