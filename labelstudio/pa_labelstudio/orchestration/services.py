"""What `serve` and `up` share: the endpoint, the controller, and stopping on a signal."""

import logging
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.jobs import ModelJobs
from pa_labelstudio.controller.supervisor import Controller
from pa_labelstudio.projects.store import ProjectStore
from pa_model.errors import InputError
from pa_platform.compute.cluster import connect_to_ray
from pa_platform.retraining.queue import TrainingQueue
from pa_platform.servers import Server, is_loopback, require_free_port
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)

_SUPERVISION_SECONDS = 0.5


def check_bind_address(settings: Settings, host: str, port: int) -> None:
    """Raise `InputError` if the port is taken, or `host` is public and no API key is set."""
    if not is_loopback(host) and not settings.api_key:
        raise InputError(
            f"--host {host} accepts other machines. Set ARCLOOP_API_KEY to a long secret first."
        )
    require_free_port(host, port, "--port")


@contextmanager
def stop_on_signal() -> Iterator[ExitStack]:
    """Yield a stack of services, which Ctrl-C, SIGTERM or a closed terminal unwinds in order."""
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        try:
            yield stack
        except KeyboardInterrupt:
            # A second Ctrl-C would leave the remaining services running.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            logger.info("Stopping.")


@contextmanager
def run_endpoint(
    settings: Settings, model: str | None, host: str, port: int, replicas: int = 1
) -> Iterator[None]:
    """Run Ray and the endpoint, with the Label Studio backend, during the block."""
    logger.info("Starting Ray and the endpoint.")
    with connect_to_ray(settings):
        # Ray reads its environment when it is imported, which `connect_to_ray` must precede.
        from pa_labelstudio.application import build_application_with_backend
        from pa_serve.deployment import serve_application

        application = build_application_with_backend(settings, model, replicas)
        with serve_application(settings, application, host, port):
            yield


def run_controller(settings: Settings, url: str, servers: Sequence[Server] = ()) -> NoReturn:
    """Run the loop of every connected project, beside the endpoint at `url`, until interrupted.

    Raises:
        ArcloopError: One of `servers` has stopped.
    """
    context = ControllerContext(
        settings=settings,
        queue=TrainingQueue(),
        jobs=ModelJobs(settings),
        create_backend_client=lambda connection: connection.create_backend_client(url),
    )
    with context.queue, Controller(ProjectStore(settings.workspace), context) as controller:
        while True:
            for server in servers:
                server.check_alive()
            controller.supervise_tasks()
            time.sleep(_SUPERVISION_SECONDS)
