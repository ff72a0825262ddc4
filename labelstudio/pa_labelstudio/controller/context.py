"""What the controller depends on. Tests pass their own clients, jobs and clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from pa_labelstudio.backend_client import BackendClient
from pa_labelstudio.client import ProjectClient
from pa_labelstudio.controller.jobs import ModelJobs
from pa_labelstudio.projects.connection import Connection
from pa_platform.retraining.queue import TrainingQueue
from pa_platform.settings import Settings


@dataclass(frozen=True)
class ControllerContext:
    settings: Settings
    queue: TrainingQueue
    jobs: ModelJobs
    create_backend_client: Callable[[Connection], BackendClient]
    create_client: Callable[[Connection], ProjectClient] = Connection.create_client
    clock: Callable[[], float] = time.time
