"""Label Studio's virtual environment. Its pins conflict with ours, so it cannot share ours."""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic_settings import BaseSettings, SettingsConfigDict
from uv import find_uv_bin

from pa_model.errors import InputError, ServiceError, StorageError
from pa_platform.settings import AbsolutePath

logger = logging.getLogger(__name__)

REQUIREMENTS_PATH = Path(__file__).with_name("requirements.txt")


class EnvironmentSettings(BaseSettings):
    """Each field is read from `ARCLOOP_<NAME>`."""

    model_config = SettingsConfigDict(env_prefix="ARCLOOP_", env_ignore_empty=True, frozen=True)

    label_studio_environment: AbsolutePath | None = None
    """An existing environment with Label Studio installed, to use in place of the cached one."""


def get_interpreter_path(environment_directory: Path) -> Path:
    return environment_directory / "bin" / "python"


def ensure_environment(requirements_path: Path = REQUIREMENTS_PATH) -> Path:
    """Return the directory of Label Studio's environment, installing it on first use.

    The user's cache holds one environment for each set of pins in `requirements_path` and
    Python version. Concurrent calls install it once. An interrupted installation is never used.

    Raises:
        InputError: `ARCLOOP_LABEL_STUDIO_ENVIRONMENT` is not an environment with Label Studio.
        StorageError: The cache directory is not writable.
        ServiceError: The installation failed.
    """
    if configured_directory := EnvironmentSettings().label_studio_environment:
        _validate_environment(configured_directory)
        return configured_directory

    lines = requirements_path.read_bytes().splitlines(keepends=True)
    pins = b"".join(line for line in lines if not line.startswith(b"#"))
    digest = hashlib.sha256(pins).hexdigest()[:12]
    name = f"{sysconfig.get_config_var('SOABI')}-{digest}"
    directory = user_cache_path("arcloop") / "label-studio" / name
    if not get_interpreter_path(directory).exists():
        try:
            _install_once(directory, requirements_path)
        except OSError as error:
            raise StorageError(
                f"cannot install Label Studio in {directory}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a writable directory."
            ) from error
    return directory


def _validate_environment(directory: Path) -> None:
    packages = directory.glob("lib/python*/site-packages/label_studio")
    if not get_interpreter_path(directory).exists() or not any(packages):
        raise InputError(
            f"ARCLOOP_LABEL_STUDIO_ENVIRONMENT is {directory}, which is not a virtual environment "
            "with Label Studio installed. Correct it, or unset it to let arcloop install one."
        )


def _install_once(directory: Path, requirements_path: Path) -> None:
    directory.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(directory.parent / "install.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for another arcloop process to install Label Studio.")
        lock.acquire()
    try:
        if not get_interpreter_path(directory).exists():
            _install_environment(directory, requirements_path)
    finally:
        lock.release()


def _install_environment(directory: Path, requirements_path: Path) -> None:
    logger.info("Installing Label Studio in %s. This happens once.", directory)
    # Left by a killed installation, or by the removal of the base interpreter.
    for stale_directory in [*directory.parent.glob("staging-*"), directory]:
        shutil.rmtree(stale_directory, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="staging-", dir=directory.parent) as staging_directory:
        staged = Path(staging_directory) / "environment"
        _run_uv(staged.parent, "venv", "-q", "--relocatable", "--python", sys.executable, staged)
        # The pins are complete, and override two of Label Studio's own.
        install_options = ("--no-deps", "--requirements", requirements_path)
        _run_uv(staged.parent, "pip", "install", "--python", staged, *install_options)
        staged.rename(directory)


def _get_index_variables() -> dict[str, str]:
    """Return the variables that point uv to pip's package index, unless uv has its own."""
    if os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"):
        return {}
    command = [sys.executable, "-m", "pip", "config", "get", "global.index-url"]
    index_url = (
        os.environ.get("PIP_INDEX_URL")
        or subprocess.run(command, capture_output=True, text=True).stdout.strip()
    )
    return {"UV_DEFAULT_INDEX": index_url} if index_url else {}


def _run_uv(working_directory: Path, *arguments: str | Path) -> None:
    # In the user's working directory, uv would apply the settings of the project there.
    process = subprocess.run(
        [find_uv_bin(), *arguments],
        cwd=working_directory,
        env=os.environ | _get_index_variables(),
        stdin=subprocess.DEVNULL,
    )
    if process.returncode:
        raise ServiceError(
            f"cannot install Label Studio: uv exited with status {process.returncode}. Check the "
            "network, or set UV_DEFAULT_INDEX to your package mirror, or set "
            "ARCLOOP_LABEL_STUDIO_ENVIRONMENT to an environment that has Label Studio."
        )
