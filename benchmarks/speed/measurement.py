"""Time and memory of what a benchmark runs."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import psutil

MIN_SECONDS = 3.0
"""A short run is repeated for this long."""
_SAMPLE_SECONDS = 0.25


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process that this one started."""


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the median wall time."""
    times: list[float] = []
    while sum(times) < MIN_SECONDS:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return median(times)


def measure_cost(run_benchmark: Callable[[], float]) -> Cost:
    sizes = [0]
    done = threading.Event()

    def sample_memory() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    sizes.append(child.memory_info().rss)

    threading.Thread(target=sample_memory).start()
    try:
        return Cost(run_benchmark(), max(sizes) / 1e6)
    finally:
        done.set()
