"""Runs a project's teacher in shared threads, so that no caller waits beyond its deadline."""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple
from uuid import uuid4

from pa_model.document import Document
from pa_model.errors import ArcloopError
from pa_model.models.teachers.teacher import Teacher

logger = logging.getLogger(__name__)

RETRY_SECONDS = 60


class TeacherTimeoutError(Exception):
    """The deadline passed. A call that has started continues, and fills the teacher's cache."""


class TeacherFailureError(Exception):
    """The teacher raised an exception within the last RETRY_SECONDS."""


class CallType(Enum):
    """Each has its own thread, so that it never queues behind the others."""

    INTERACTIVE = auto()
    """An annotator is waiting."""
    BACKGROUND = auto()
    PREPARATION = auto()
    """Loading the networks, and learning from a bulk import."""


class Deadline(NamedTuple):
    time: float
    """A value of `time.monotonic`."""
    call_type: CallType

    @classmethod
    def from_timeout(
        cls, timeout_seconds: float, call_type: CallType = CallType.BACKGROUND
    ) -> Deadline:
        return cls(time.monotonic() + timeout_seconds, call_type)

    @property
    def remaining_seconds(self) -> float:
        return max(self.time - time.monotonic(), 0)


@dataclass
class _Worker:
    executor: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "teacher"))
    overdue_call: Future[Any] | None = None


@cache
def _get_worker(teacher_config: str, call_type: CallType) -> _Worker:
    """Projects with equal teacher settings share threads, which bounds the teacher's CPU use."""
    return _Worker()


class TeacherRunner:
    """One project's access to its teacher's threads, with that teacher's last error."""

    def __init__(self, project_name: str, teacher: Teacher) -> None:
        self._project_name = project_name
        self._teacher_config = teacher.labels.teacher.model_dump_json()
        self._retry_time = 0.0
        self.error: str | None = None
        self._has_passed_probe = False

    def run_call[Result](self, function: Callable[[], Result], deadline: Deadline) -> Result:
        """Return `function()`, which uses the teacher.

        Raises:
            TeacherTimeoutError: It did not finish by `deadline`.
            TeacherFailureError: It raised an exception, or an earlier call recently did.
        """
        if time.monotonic() < self._retry_time:
            raise TeacherFailureError
        worker = _get_worker(self._teacher_config, deadline.call_type)
        is_stalled = worker.overdue_call is not None and not worker.overdue_call.done()
        if not deadline.remaining_seconds or (
            is_stalled and deadline.call_type is CallType.INTERACTIVE
        ):
            raise TeacherTimeoutError
        call = worker.executor.submit(self._call_function, function)
        if not wait([call], deadline.remaining_seconds).done:
            if not call.cancel():
                worker.overdue_call = call
            raise TeacherTimeoutError
        return call.result()

    def probe_teacher(self, teacher: Teacher, should_preload: bool) -> None:
        """After a failure, and once if `should_preload`, predict a text that no cache has.

        Only this clears `error`, since a cached answer shows nothing. Pass it to `run_call`.
        """
        if self.error or (should_preload and not self._has_passed_probe):
            teacher.extract([f"Ada Lovelace met Charles Babbage in London ({uuid4().hex[:8]})."])
            self.error, self._has_passed_probe = None, True

    def _call_function[Result](self, function: Callable[[], Result]) -> Result:
        try:
            return function()
        except Exception as error:
            is_expected = isinstance(error, ArcloopError)
            message = str(error) if is_expected else f"{type(error).__name__}: {error}"
            if not is_expected and message != self.error:  # The controller logs the message.
                logger.exception("%s: the teacher failed", self._project_name)
            self.error, self._retry_time = message, time.monotonic() + RETRY_SECONDS
            raise TeacherFailureError from None


class TimedTeacher:
    """A `SourceModel` whose `extract` raises the errors of `TeacherRunner.run_call`."""

    def __init__(self, teacher: Teacher, runner: TeacherRunner, deadline: Deadline) -> None:
        self._teacher, self._runner, self._deadline = teacher, runner, deadline
        self.entity_labels, self.relation_labels = teacher.entity_labels, teacher.relation_labels
        self.trained_on = teacher.trained_on

    def extract(
        self, texts: Iterable[str | Document], *, keep_entities: bool = False
    ) -> list[Document]:
        return self._runner.run_call(
            lambda: self._teacher.extract(texts, keep_entities=keep_entities), self._deadline
        )
