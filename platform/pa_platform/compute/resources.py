"""The CPUs and GPUs that workers and replicas request from Ray."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pa_model.errors import ServiceError
from pa_platform.environment import configure_environment, hide_gpus

MAX_REPLICA_GPU_FRACTION = 0.25
WORKER_GPU_FRACTION = 1 - MAX_REPLICA_GPU_FRACTION
"""A worker and a replica fit on one GPU, and two workers never share one."""
MAX_THREADS = 8
"""Batches are small, so more threads cost more than they save."""
BACKGROUND_NICENESS = 10
# Ray reports the resources of a finished job as free only after a delay.
_RELEASE_TIMEOUT_SECONDS = 3


@dataclass(frozen=True)
class Placement:
    """What each worker of a job gets."""

    resources: dict[str, float]
    thread_count: int


def get_cluster_total(resource: str) -> float:
    """Return the connected cluster's amount of `resource`, "CPU" or "GPU"."""
    import ray

    return float(ray.cluster_resources().get(resource, 0))


def get_free_amounts(resource: str) -> list[float]:
    """Return the unreserved amount of `resource` on each node."""
    from ray._private.state import available_resources_per_node

    return [node.get(resource, 0) for node in available_resources_per_node().values()]


def get_thread_limit() -> int:
    """Return OMP_NUM_THREADS or MAX_THREADS. Call it in the driver: Ray sets it in workers."""
    value = os.environ.get("OMP_NUM_THREADS", "")
    return int(value) if value.isdecimal() and int(value) else MAX_THREADS


def get_thread_count(core_count: float, limit: int) -> int:
    return max(1, min(limit, int(core_count)))


def count_worker_slots(resource: str, free_amounts: Sequence[float]) -> int:
    """Return how many workers fit, given the free amount of `resource` on each node."""
    # A worker needs a GPU to itself, apart from the fraction that replicas may hold.
    shared_fraction = MAX_REPLICA_GPU_FRACTION if resource == "GPU" else 0
    return sum(int(amount + shared_fraction) for amount in free_amounts)


def get_replica_gpu_fraction(replica_count: int, gpu_count: float) -> float:
    """Return the GPU fraction of each replica, such that a training worker still fits."""
    if not gpu_count:
        return 0
    slot_count = (gpu_count - WORKER_GPU_FRACTION) / MAX_REPLICA_GPU_FRACTION
    fraction = MAX_REPLICA_GPU_FRACTION / math.ceil(replica_count / slot_count)
    return math.floor(fraction * 10_000) / 10_000  # Ray's precision.


def place_workers(worker_count: int, is_background: bool = False) -> Placement:
    """Divide the free resources among workers. They get GPUs if the cluster has any.

    Args:
        worker_count: The number of workers.
        is_background: Whether to leave one core free for serving.

    Raises:
        ServiceError: The workers do not fit now. Ray itself would wait indefinitely.
    """
    resource = "GPU" if get_cluster_total("GPU") else "CPU"
    total = get_cluster_total(resource)
    deadline = time.monotonic() + (_RELEASE_TIMEOUT_SECONDS if worker_count <= total else 0)
    while (
        slots := count_worker_slots(resource, free := get_free_amounts(resource))
    ) < worker_count:
        if time.monotonic() >= deadline:
            remedy = f"Use --workers {slots} or fewer" if slots else "Wait for other work to end"
            raise ServiceError(
                f"{worker_count} workers need one {resource} each, and Ray has {sum(free):g} free "
                f"of {total:g}. {remedy}, or use a larger cluster."
            )
        time.sleep(0.2)
    if resource == "GPU":
        thread_count = get_thread_count(get_cluster_total("CPU") / total - 1, get_thread_limit())
        return Placement({"CPU": 0, "GPU": WORKER_GPU_FRACTION}, thread_count)
    core_count = max(
        count
        for count in range(1, int(max(free)) + 1)
        if sum(amount // count for amount in free) >= worker_count
    )
    thread_count = get_thread_count(core_count - is_background, get_thread_limit())
    return Placement({"CPU": thread_count}, thread_count)


def configure_worker_process(thread_count: int, *, is_background: bool = False) -> None:
    """Confine torch in a Ray process to its resources. Call it before loading a model.

    Args:
        thread_count: The number of torch threads.
        is_background: Whether to yield the CPU to serving.
    """
    import ray

    configure_environment()
    if not ray.get_gpu_ids():
        hide_gpus()
    if is_background:
        os.nice(BACKGROUND_NICENESS)
    import torch

    torch.set_num_threads(thread_count)
