import pytest

from pa_platform.compute.resources import (
    WORKER_GPU_FRACTION,
    count_worker_slots,
    get_replica_gpu_fraction,
    get_thread_count,
    get_thread_limit,
)


@pytest.mark.parametrize(
    ("free_amounts", "expected"), [([3], 3), ([3.75], 4), ([0.5], 0), ([0.75, 1], 2), ([7], 7)]
)
def test_each_worker_needs_its_own_gpu(free_amounts, expected):
    assert count_worker_slots("GPU", free_amounts) == expected


@pytest.mark.parametrize("gpu_count", [1, 2, 4])
@pytest.mark.parametrize("replica_count", [1, 2, 3, 5, 8, 14])
def test_replicas_leave_room_for_a_training_worker(replica_count, gpu_count):
    fraction = get_replica_gpu_fraction(replica_count, gpu_count)
    replicas_on_last_gpu = max(0, replica_count - (gpu_count - 1) * int(1 / fraction))
    assert 1 - replicas_on_last_gpu * fraction >= WORKER_GPU_FRACTION


@pytest.mark.parametrize(("value", "expected"), [("2", 2), ("12", 12), ("", 8), ("0", 8)])
def test_omp_num_threads_limits_the_threads(monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert get_thread_count(16, get_thread_limit()) == expected
