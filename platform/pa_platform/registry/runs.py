"""Logs to an MLflow run in a way that an outage cannot interrupt the work being logged."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from enum import StrEnum

from pa_model.errors import ServiceError, StorageError
from pa_platform.registry.errors import translate_mlflow_errors
from pa_platform.registry.tracking import Tracking

logger = logging.getLogger(__name__)

RETRY_INTERVAL_SECONDS = 15


class RunStatus(StrEnum):
    FINISHED = "FINISHED"
    FAILED = "FAILED"
    KILLED = "KILLED"


class RunLogger:
    """Buffers the writes to one run while MLflow fails. Its methods raise no MLflow error."""

    def __init__(self, tracking: Tracking, run_id: str) -> None:
        self.run_id = run_id
        self._client = tracking.client
        self._pending: deque[Callable[[], object]] = deque()
        self._next_attempt_time = 0.0

    def log_params(self, params: Mapping[str, object]) -> None:
        from mlflow.entities import Param

        batch = [Param(name, str(value)) for name, value in params.items()]
        self._submit_write(lambda: self._client.log_batch(self.run_id, params=batch))

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        from mlflow.entities import Metric

        timestamp = int(time.time() * 1000)
        batch = [Metric(name, value, timestamp, step) for name, value in metrics.items()]
        self._submit_write(lambda: self._client.log_batch(self.run_id, metrics=batch))

    def log_text(self, text: str, artifact_path: str) -> None:
        self._submit_write(lambda: self._client.log_text(self.run_id, text, artifact_path))

    def end_run(self, status: RunStatus) -> bool:
        """Retry the buffered writes once, then set `status`. Return whether it was set."""
        self._flush_writes()
        self._pending = deque([lambda: self._client.set_terminated(self.run_id, status.value)])
        self._flush_writes()
        return not self._pending

    def _submit_write(self, write: Callable[[], object]) -> None:
        self._pending.append(write)
        if time.monotonic() >= self._next_attempt_time:
            self._flush_writes()

    def _flush_writes(self) -> None:
        while self._pending:
            try:
                with translate_mlflow_errors():
                    self._pending[0]()
            except (ServiceError, StorageError) as error:
                if not self._next_attempt_time:
                    logger.warning("Logging to MLflow failed; the work continues. %s", str(error))
                self._next_attempt_time = time.monotonic() + RETRY_INTERVAL_SECONDS
                return
            self._pending.popleft()


def start_run(tracking: Tracking, experiment: str, tags: Mapping[str, str]) -> RunLogger:
    """Create a run in `experiment`.

    Raises:
        ServiceError: MLflow is unavailable.
        StorageError: The workspace's store cannot be written.
    """
    with translate_mlflow_errors():
        run = tracking.client.create_run(tracking.ensure_experiment(experiment), tags=dict(tags))
    return RunLogger(tracking, run.info.run_id)
