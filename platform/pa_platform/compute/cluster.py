"""Starts an embedded Ray cluster, or connects to the user's."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pa_model.errors import ServiceError
from pa_platform.environment import (
    RAY_WORKER_ENVIRONMENT,
    configure_embedded_ray,
    configure_environment,
    disable_cloud_probe,
)
from pa_platform.settings import Settings


@contextmanager
def connect_to_ray(settings: Settings) -> Iterator[None]:
    """Connect to Ray within the block. Enter it in the main thread, before importing Ray.

    Raises:
        ServiceError: The cluster at `settings.ray_address` is unreachable, or Ray did not start.
    """
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    if settings.ray_address:
        _join_cluster(settings.ray_address)
    else:
        _start_embedded_cluster(settings)
    import ray

    # Ray replaces the caller's handler with its own.
    if callable(sigterm_handler):
        signal.signal(signal.SIGTERM, sigterm_handler)
    try:
        yield
    finally:
        ray.shutdown()


def _join_cluster(address: str) -> None:
    configure_environment()
    import ray

    try:
        ray.init(
            address=address,
            runtime_env={"env_vars": RAY_WORKER_ENVIRONMENT},
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise ServiceError(
            f"cannot join the Ray cluster at {address}: {error}\n"
            "Correct RAY_ADDRESS and RAY_AUTH_TOKEN, or unset RAY_ADDRESS for an embedded Ray."
        ) from None


def _start_embedded_cluster(settings: Settings) -> None:
    configure_embedded_ray()
    import ray

    # Workers get the real HOME back, for the user's model cache and cloud credentials.
    variables = {**RAY_WORKER_ENVIRONMENT, "HOME": str(Path.home())}
    ray_home = settings.workspace.ensure_directory("ray", "home")
    try:
        with disable_cloud_probe(ray_home):
            ray.init(
                address="local",
                include_dashboard=False,
                runtime_env={"env_vars": variables},
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
    except Exception as error:  # Ray raises the base class when a node does not start in time.
        raise ServiceError(
            f"Ray did not start: {error}\nCheck the machine's load, memory and disk space, and "
            "run the command again."
        ) from None
