"""Gets answers from the cache or the endpoint, within the limits on requests."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pa_model.labels import LabelSet, LlmTeacherConfig
from pa_model.models.teachers.cache import AnswerCache
from pa_model.models.teachers.llm.answers import Answer, build_answer_schema, parse_answer
from pa_model.models.teachers.llm.errors import RejectedRequestError, UnusableReplyError
from pa_model.models.teachers.llm.prompt import Message

if TYPE_CHECKING:
    from pa_model.models.teachers.llm.client import ChatClient

_REMINDER = "\n\n(Reply with only the JSON object, and list each item once.)"


class Endpoint:
    """Threads may share an instance, and processes share its cache and its request count."""

    def __init__(self, labels: LabelSet, config: LlmTeacherConfig, cache: AnswerCache) -> None:
        self._labels, self._config, self._cache = labels, config, cache
        self._semaphore = threading.Semaphore(config.max_concurrent_requests)
        schema = {"name": "annotation", "strict": True, "schema": build_answer_schema(labels)}
        self._fields: dict[str, Any] = {
            "model": config.model,
            "response_format": {"type": "json_schema", "json_schema": schema},
            **config.parameters,
        }

    def get_answer(self, prompt: Sequence[Message], question: str) -> Answer:
        """Return the answer to `question`, which follows `prompt`. Only a valid answer is cached.

        Raises:
            UnusableReplyError: Two replies in a row were unusable.
            ServiceError: The endpoint failed, or `max_requests` is reached.
            InputError: The API key is missing.
        """
        query = [self._config.url, self._fields, prompt, question]
        if cached := self._cache.get_answer(query):
            return Answer.model_validate(cached)
        try:
            answer = self._request_answer(prompt, question)
        except UnusableReplyError:
            # Greedy decoding would repeat its reply to the same request.
            answer = self._request_answer(prompt, question + _REMINDER)
        self._cache.store_answers([query], [answer.model_dump()])
        return answer

    @cached_property
    def _client(self) -> "ChatClient":
        # The import takes a second, and cached answers need neither it nor a key.
        from pa_model.models.teachers.llm.client import ChatClient

        return ChatClient(self._config)

    def _request_answer(self, prompt: Sequence[Message], question: str) -> Answer:
        messages = [*prompt, {"role": "user", "content": question}]
        client, limit = self._client, self._config.max_requests
        counter = ["request_count", self._config.url, datetime.now(UTC).date().isoformat()]
        with self._semaphore:
            try:
                if self._cache.add_to_counter(counter, 1) > limit:
                    raise RejectedRequestError(
                        f"the teacher has reached its limit of {limit:,} requests a day to "
                        f"{self._config.url}; raise `max_requests`, or continue after 00:00 UTC"
                    )
                content = client.request_completion(self._fields | {"messages": messages})
            except RejectedRequestError:
                self._cache.add_to_counter(counter, -1)
                raise
        return parse_answer(content, self._labels)
