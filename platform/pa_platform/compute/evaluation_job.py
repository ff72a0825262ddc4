"""Runs a function that loads models as a low-priority Ray task."""

from collections.abc import Callable
from typing import Any

from pa_model.errors import ArcloopError, ServiceError
from pa_platform.compute.resources import (
    WORKER_GPU_FRACTION,
    configure_worker_process,
    count_worker_slots,
    get_free_amounts,
    get_thread_count,
    get_thread_limit,
)
from pa_platform.environment import get_job_runtime_environment


def run_evaluation_job[*Arguments, Result](
    function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Call `function(*arguments)` in a new process on the connected cluster, and wait for it.

    The task reserves no CPU, so it never waits for a training. It takes a GPU if one is free.

    Args:
        function: A module-level function.
        arguments: Picklable values. Paths must be on storage that every node shares.

    Raises:
        ArcloopError: `function` raised it.
        ServiceError: The task failed in any other way.
    """
    import ray

    has_free_gpu = count_worker_slots("GPU", get_free_amounts("GPU")) > 0
    # max_calls=1 ends the process, which frees its memory and discards its low priority.
    task = ray.remote(
        num_cpus=0,
        num_gpus=WORKER_GPU_FRACTION if has_free_gpu else 0,
        max_calls=1,
        max_retries=1,
        runtime_env=get_job_runtime_environment(),
    )(_run_task)
    thread_count = get_thread_count(max(get_free_amounts("CPU"), default=1) - 1, get_thread_limit())
    try:
        outcome: Result | ArcloopError = ray.get(task.remote(function, arguments, thread_count))
    except ray.exceptions.RayError as error:
        cause = repr(error.cause) if isinstance(error, ray.exceptions.RayTaskError) else error
        raise ServiceError(f"the evaluation job failed on Ray: {cause}") from error
    if isinstance(outcome, ArcloopError):
        raise outcome
    return outcome


def _run_task(
    function: Callable[..., Any], arguments: tuple[object, ...], thread_count: int
) -> Any:
    configure_worker_process(thread_count, is_background=True)
    try:
        return function(*arguments)
    except ArcloopError as error:
        return error  # If it were raised, Ray would put a traceback into its message.
