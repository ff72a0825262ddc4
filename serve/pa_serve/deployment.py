"""The API as a Ray Serve deployment."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

import ray
from fastapi import FastAPI
from ray import serve

from pa_model.errors import ServiceError
from pa_platform.compute.resources import (
    configure_worker_process,
    get_cluster_total,
    get_replica_gpu_fraction,
    get_thread_count,
    get_thread_limit,
)
from pa_platform.settings import Settings

APPLICATION_NAME = "arcloop"
MAX_OPEN_REQUESTS = 1024
"""Far above the middleware's limit, so that `/health` does not queue behind stalled uploads."""
DRAIN_TIMEOUT_SECONDS = 30
_LOGGING_CONFIG = {"log_level": "WARNING", "enable_access_log": False}


def build_application(
    settings: Settings, model: str | None, extensions: Sequence[str] = (), replicas: int = 1
) -> serve.Application:
    """Build the Serve application for the connected cluster.

    Args:
        settings: The settings of every replica.
        model: The directory or the reference of the default model.
        extensions: `module:function` names, so that only replicas import those modules.
        replicas: The number of replicas.
    """
    thread_limit = get_thread_limit()

    def create_replica_api() -> FastAPI:
        context = ray.get_runtime_context()
        (node,) = (n["Resources"] for n in ray.nodes() if n["NodeID"] == context.get_node_id())
        core_count = context.get_assigned_resources().get("CPU") or node.get("CPU", 1) / replicas
        configure_worker_process(get_thread_count(core_count, thread_limit))
        from pa_serve.routes import create_api

        return create_api(settings, model, [resolve_name(name) for name in extensions])

    @serve.ingress(create_replica_api)
    class Api:
        pass

    gpu_fraction = get_replica_gpu_fraction(replicas, get_cluster_total("GPU"))
    deployment = serve.deployment(
        num_replicas=replicas,
        # If replicas reserved CPUs, a small machine would have none left for training.
        ray_actor_options={"num_cpus": 0, "num_gpus": gpu_fraction},
        max_ongoing_requests=MAX_OPEN_REQUESTS,
        max_queued_requests=256,
        max_constructor_retry_count=2,
        graceful_shutdown_wait_loop_s=0.2,
        graceful_shutdown_timeout_s=DRAIN_TIMEOUT_SECONDS,
    )
    return deployment(Api).bind()


@contextmanager
def serve_application(
    settings: Settings, application: serve.Application, host: str, port: int
) -> Iterator[None]:
    """Serve `application` within the block, and finish the requests in progress on leaving it.

    Raises:
        ServiceError: Ray Serve already runs on the cluster, or the replicas did not start.
    """
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.WARNING)
    if serve.status().proxies:
        # Its address, which may be open to the network, would silently replace `host`.
        raise ServiceError(
            "Ray Serve already runs on this cluster. Stop it with `serve shutdown`, or add "
            "arcloop to its config as serve/config.yaml shows."
        )
    try:
        try:
            serve.start("HeadOnly", {"host": host, "port": port}, logging_config=_LOGGING_CONFIG)
            serve.run(application, name=APPLICATION_NAME, logging_config=_LOGGING_CONFIG)
        except (RuntimeError, TimeoutError, ray.exceptions.RayError) as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise ServiceError(f"the model could not be served: {cause}") from None
        try:
            yield
        finally:
            with suppress(ray.exceptions.RayError, TimeoutError):
                serve.delete(APPLICATION_NAME)
    finally:
        # An embedded cluster stops Serve when it stops, which is faster.
        if settings.ray_address:
            serve.shutdown()
