"""Keeps the failure of one of a project's activities from stopping the others."""

import logging
from collections.abc import Callable

from pa_model.errors import ArcloopError

logger = logging.getLogger(__name__)


class FailureGuard:
    """Runs an activity. After an exception, logs it once and skips the activity for a while."""

    def __init__(self, description: str, retry_seconds: float, clock: Callable[[], float]) -> None:
        self._description, self._retry_seconds, self._clock = description, retry_seconds, clock
        self._retry_time = 0.0
        self.error: str | None = None

    def run_activity(
        self, name: str, activity: Callable[[], object], is_cancelled: Callable[[], bool]
    ) -> None:
        """Call `activity` for the project `name`. An error is ignored if `is_cancelled()`."""
        if self._clock() < self._retry_time:
            return
        try:
            activity()
        except Exception as exception:
            if is_cancelled():
                return
            self._retry_time = self._clock() + self._retry_seconds
            self.error = report_failure(name, self._description, exception, self.error)
        else:
            self.error = None


def report_failure(
    name: str, activity: str, exception: Exception, previous_message: str | None = None
) -> str:
    """Return a message for the status, and log it unless it repeats `previous_message`."""
    is_expected = isinstance(exception, ArcloopError)
    cause = str(exception) if is_expected else f"{type(exception).__name__}: {exception}"
    message = f"{activity} failed: {cause}"
    if message != previous_message:
        logger.error("%s: %s", name, message, exc_info=None if is_expected else exception)
    return message
