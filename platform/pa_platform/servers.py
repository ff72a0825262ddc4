"""The web servers that arcloop runs as child processes, and the ports that they need."""

import ipaddress
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

import httpx

from pa_model.errors import InputError, ServiceError
from pa_platform.registry.tracking import Tracking

LOOPBACK = "127.0.0.1"
_STARTUP_TIMEOUT_SECONDS = 600


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def get_local_url(host: str, port: int) -> str:
    """Return the URL at which this machine reaches a server bound to `host`."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return str(httpx.URL(scheme="http", host=host, port=port))


def find_free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def require_free_port(host: str, port: int, option: str) -> None:
    """Raise InputError, which names the command-line `option`, if `port` cannot be bound."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(
            f"cannot listen on port {port} of {host}: {cause}. "
            f"Stop what uses the port, or choose another with {option}."
        ) from None


class Server:
    """A child process that serves `/health`, and exits with the `with` block or this process."""

    def __init__(
        self, name: str, url: str, command: list[str], environment: dict[str, str], log_path: Path
    ) -> None:
        self.name, self.url, self._log_path = name, url, log_path
        with log_path.open("wb") as output:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-m", "pa_platform.process_supervisor", *command],
                env={**os.environ, **environment},
                cwd=log_path.parent,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._supervisor.communicate()

    def check_alive(self) -> None:
        """Raise ServiceError if the process has exited."""
        if self._supervisor.poll() is not None:
            raise ServiceError(f"{self.name} has stopped. Its log is {self._log_path}.")

    def wait_until_ready(self) -> None:
        """Block until `/health` succeeds. Raise ServiceError on exit or timeout."""
        deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
        with httpx.Client(trust_env=False) as client:
            while time.monotonic() < deadline:
                self.check_alive()
                try:
                    client.get(f"{self.url}/health", follow_redirects=True).raise_for_status()
                    return
                except httpx.HTTPError:
                    time.sleep(0.5)
        raise ServiceError(f"{self.name} did not start. Its log is {self._log_path}.")


def start_mlflow_ui(tracking: Tracking, port: int) -> Server:
    """Start MLflow's UI. It has no authentication, so it always binds to loopback."""
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", tracking.uri]
    command += ["--default-artifact-root", str(tracking.artifact_root), "--no-serve-artifacts"]
    command += ["--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    return Server(
        "MLflow",
        get_local_url(LOOPBACK, port),
        command,
        {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        tracking.workspace.get_log_path("mlflow"),
    )
