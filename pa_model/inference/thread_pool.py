"""Runs two batches at once on a CPU, so that one's Python overlaps the other's arithmetic."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

MAX_CONCURRENT_BATCHES = 2

# Each calling thread has its own pool, so that a short text never queues behind a long one.
_thread_state = threading.local()


def get_batch_concurrency(device: torch.device) -> int:
    return min(MAX_CONCURRENT_BATCHES, torch.get_num_threads()) if device.type == "cpu" else 1


def map_batches_concurrently[Batch, Result](
    function: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device
) -> list[Result]:
    """Apply `function` to each batch. The pool's threads divide torch's threads among them."""
    if min(len(batches), get_batch_concurrency(device)) < 2:
        return list(map(function, batches))
    # A forked process has the pool but not its threads.
    key = (os.getpid(), torch.get_num_threads())
    if getattr(_thread_state, "key", None) != key:
        _thread_state.key, _thread_state.pool = key, _start_pool(torch.get_num_threads())
    return list(_thread_state.pool.map(function, batches))


def _start_pool(thread_count: int) -> ThreadPoolExecutor:
    barrier = threading.Barrier(MAX_CONCURRENT_BATCHES)

    def set_thread_count(index: int) -> None:
        # A thread's first use of torch resets its count, so that must come first.
        torch.get_num_threads()
        torch.set_num_threads((thread_count + index) // MAX_CONCURRENT_BATCHES)
        barrier.wait()

    pool = ThreadPoolExecutor(MAX_CONCURRENT_BATCHES, "batch")
    list(pool.map(set_thread_count, range(MAX_CONCURRENT_BATCHES)))
    # The last count that is set also applies to each later thread.
    torch.set_num_threads(thread_count)
    return pool
