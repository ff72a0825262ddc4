"""The embedded Label Studio on PostgreSQL, with the real backend in a thread instead of on Ray."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import uvicorn

from benchmarks.scale.postgresql import PostgresqlServer, run_postgresql
from pa_labelstudio.backend.routes import mount_backend
from pa_labelstudio.client import LabelStudioClient
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.jobs import ModelJobs
from pa_labelstudio.embedded.database import DATABASE_VARIABLE
from pa_labelstudio.embedded.server import ensure_login, start_label_studio
from pa_labelstudio.instance import Instance, register_instance
from pa_labelstudio.labeling_config import build_config
from pa_labelstudio.projects.connect import ConnectOptions, connect_project
from pa_labelstudio.projects.store import Project, ProjectStore
from pa_model.models.manifest import read_manifest
from pa_platform.registry.client import Registry
from pa_platform.registry.version import PromotionReason
from pa_platform.retraining.queue import TrainingQueue
from pa_platform.servers import LOOPBACK, find_free_port, get_local_url
from pa_platform.settings import Settings
from pa_serve.routes import create_api


@dataclass(frozen=True)
class Deployment:
    context: ControllerContext
    """Nothing runs its queue, so nothing trains."""
    client: LabelStudioClient
    token: str
    database: PostgresqlServer
    model_directory: Path

    def create_project(self, name: str) -> Project:
        """Create and connect an empty project, whose champion is the benchmark's model."""
        manifest, settings = read_manifest(self.model_directory), self.context.settings
        config = build_config(manifest.entity_labels, [[r] for r in manifest.relation_labels])
        project_id = self.client.create_project(name, config)
        self.promote_model(name)
        options = ConnectOptions(name=name, is_embedded=True)
        connect_project(settings, self.client.url, self.token, project_id, options)
        return ProjectStore(settings.workspace).get_project(name)

    def promote_model(self, name: str) -> str:
        registry = Registry(self.context.settings)
        version = registry.import_version(name, self.model_directory, {})
        registry.promote_version(version, PromotionReason.MANUAL)
        return version.full_name

    def measure_cost(self, function: Callable[[], object]) -> dict[str, float]:
        """Return the requests, CPU seconds and wall time of a call. This thread is the client."""
        before = self._read_counters()
        function()
        return {name: round(now - before[name], 2) for name, now in self._read_counters().items()}

    def _read_counters(self) -> dict[str, float]:
        log = self.context.settings.workspace.get_log_path("label-studio").read_bytes()
        return {
            # Label Studio logs each request twice, with the same timestamp.
            "requests": len({line for line in log.splitlines() if b'HTTP/1.1" ' in line}),
            "client_cpu": time.thread_time(),
            "other_threads_cpu": time.process_time() - time.thread_time(),
            "label_studio_cpu": sum(map(_get_cpu_seconds, psutil.Process().children())),
            "postgresql_cpu": _get_cpu_seconds(psutil.Process(self.database.process_id)),
            "wall": time.perf_counter(),
        }


@contextmanager
def run_deployment(model_directory: Path) -> Iterator[Deployment]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings, port = Settings(home=home, tracking_uri=None, api_key=None), find_free_port()
        workspace, url = settings.workspace, get_local_url(LOOPBACK, port)
        database = stack.enter_context(run_postgresql())
        os.environ[DATABASE_VARIABLE] = database.url
        login = ensure_login(workspace)
        studio = start_label_studio(workspace, login, LOOPBACK, find_free_port(), url)
        stack.enter_context(studio)
        stack.enter_context(register_instance(workspace, Instance(url=url, model=None)))
        application = create_api(settings, None, [mount_backend])
        server = uvicorn.Server(uvicorn.Config(application, LOOPBACK, port, log_level="warning"))
        threading.Thread(target=server.run, daemon=True).start()
        studio.wait_until_ready()
        context = ControllerContext(
            settings=settings,
            queue=TrainingQueue(),
            jobs=ModelJobs(settings),
            create_backend_client=lambda connection: connection.create_backend_client(url),
        )
        client = LabelStudioClient(studio.url, login.token)
        yield Deployment(context, client, login.token, database, model_directory)


def _get_cpu_seconds(root: psutil.Process) -> float:
    """Return the CPU time of a process and its descendants, including those that have exited."""
    seconds = 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds
