import threading

from support.commands import wait_until

from pa_platform.retraining.queue import TrainingQueue


def test_jobs_run_in_order_and_fail_alone():
    queue, calls = TrainingQueue(), []
    functions = [
        lambda _: calls.append(1),
        lambda _: 1 / 0,
        calls.append,
        lambda _: calls.append(2),
    ]
    first, failing, cancelled, last = map(queue.submit_job, functions)
    cancelled.cancel()

    with queue:
        wait_until(lambda: last.is_done)

    assert calls == [1, 2] and isinstance(failing.error, ZeroDivisionError)
    assert first.error is cancelled.error is None and not cancelled.has_started


def test_leaving_the_block_cancels_the_running_and_the_queued_job():
    has_started = threading.Event()

    def run_until_cancelled(job):
        has_started.set()
        wait_until(job.raise_if_cancelled, 60)

    with TrainingQueue() as queue:
        running, queued = (queue.submit_job(run_until_cancelled) for _ in range(2))
        assert has_started.wait(60)

    assert running.is_done and running.error is None and not queued.has_started
