"""Runs the jobs of all projects one at a time, in the order of submission."""

import threading
from collections.abc import Callable
from queue import Empty, Queue, ShutDown
from typing import Self

_SHUTDOWN_TIMEOUT_SECONDS = 20


class JobCancelledError(Exception):
    """Unwinds a running job that was cancelled."""


class Job:
    """A queued function. It receives its own job, to check for cancellation."""

    def __init__(self, function: Callable[[Job], None]) -> None:
        self._function = function
        self._is_cancelled = False
        self.has_started = False
        self.is_done = False
        self.error: Exception | None = None
        """What the function raised, other than a cancellation."""

    def cancel(self) -> None:
        """Keep the job from starting, or make its next `raise_if_cancelled` raise."""
        self._is_cancelled = True

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise JobCancelledError

    def run_function(self) -> None:
        try:
            self.raise_if_cancelled()
            self.has_started = True
            self._function(self)
        except Exception as error:
            self.error = None if self._is_cancelled else error
        finally:
            self.is_done = True


class TrainingQueue:
    """Inside a `with` block, a worker thread runs the jobs. Leaving it cancels those that remain.

    The thread is a daemon, unlike an executor's, so a job that waits on Ray cannot block the exit.
    """

    def __init__(self) -> None:
        self._jobs: Queue[Job] = Queue()
        self._unfinished_jobs: list[Job] = []
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run_jobs, name="training-queue", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._jobs.shutdown(immediate=True)
            for job in self._unfinished_jobs:
                job.cancel()
        self._thread.join(_SHUTDOWN_TIMEOUT_SECONDS)

    def submit_job(self, function: Callable[[Job], None]) -> Job:
        """Queue `function`.

        Raises:
            queue.ShutDown: The `with` block has ended.
        """
        job = Job(function)
        with self._lock:
            self._jobs.put(job)
            self._unfinished_jobs = [j for j in self._unfinished_jobs if not j.is_done] + [job]
        return job

    def run_next_job(self, block: bool = False) -> bool:
        """Run the oldest queued job in this thread. Return False if there is none."""
        try:
            job = self._jobs.get(block)
        except Empty, ShutDown:
            return False
        job.run_function()
        return True

    def _run_jobs(self) -> None:
        while self.run_next_job(block=True):
            pass
