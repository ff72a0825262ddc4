"""The environment variables that configure Ray, MLflow, Hugging Face and OpenMP.

The libraries read them at import, so each function here must run before that import.
"""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_TELEMETRY_OFF = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # With statistics disabled, `ray start` still sends one report that says so.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_DEFAULTS = {
    # Otherwise a call from a thread after `ray.shutdown` starts a new, unconfined cluster.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    # MLflow's default of 7 retries takes minutes to report that a server is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_EMBEDDED_RAY = {
    # Despite its name, this selects Ray's single-machine mode on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    # Ray's default would run replicas at low priority. Background jobs lower their own.
    "RAY_worker_niceness": "0",
    # Prestarted workers have no runtime environment, so no job could use them.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # The default timeouts expire on a machine under load.
    "RAY_worker_register_timeout_seconds": "180",
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "300",
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60",
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "60",
    # One machine is never preempted, and a short interval detects a finished run sooner.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    # Under `uv run`, Ray would upload the working directory and rebuild the environment.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
RAY_WORKER_ENVIRONMENT = {
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "pa_serve.proxy.get_proxy_middleware"
}
"""The variables of every process that Ray starts for arcloop, on any cluster."""


def configure_environment() -> None:
    """Disable telemetry, and set the defaults of the Ray and MLflow clients."""
    os.environ.update(_TELEMETRY_OFF)
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def configure_embedded_ray() -> None:
    """Make a Ray cluster that this process starts listen on loopback and require a token."""
    configure_environment()
    os.environ.update(_EMBEDDED_RAY)
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_indextoname(1)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


@contextmanager
def disable_cloud_probe(home_directory: Path) -> Iterator[None]:
    """Set HOME to `home_directory` within the block, in which the caller starts Ray.

    Ray requests cloud metadata addresses unless HOME contains ray_bootstrap_config.yaml.
    """
    (home_directory / "ray_bootstrap_config.yaml").write_text("{}\n")
    previous_home = str(Path.home())
    os.environ["HOME"] = str(home_directory)
    try:
        yield
    finally:
        os.environ["HOME"] = previous_home


def get_job_runtime_environment() -> dict[str, dict[str, str]]:
    """Return the Ray runtime environment of a training or evaluation process.

    Idle OpenMP threads sleep by default, because spinning multiplies CPU time on shared cores.
    """
    return {"env_vars": {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}}


def hide_gpus() -> None:
    """Make torch use the CPU. Ray leaves all GPUs visible to a process that reserved none."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
