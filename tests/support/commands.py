"""Runs the real `arcloop` command, and waits for its effects."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

ARCLOOP = str(Path(sys.executable).with_name("arcloop"))


def run_arcloop(*arguments, home, check=True, **environment):
    result = subprocess.run(
        [ARCLOOP, *map(str, arguments)],
        env={**os.environ, "ARCLOOP_HOME": str(home), **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == 0 or not check, result.stderr
    return result


def wait_until(condition, timeout=240, describe=str):
    """Return the first true value of `condition`. On timeout, fail with `describe()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s\n{describe()}"
        time.sleep(0.3)
    return value


class Service:
    """A command that runs until it is stopped."""

    def __init__(self, arguments, home, ready_message, **environment):
        self._command = [ARCLOOP, *map(str, arguments)]
        self._environment = {**os.environ, "ARCLOOP_HOME": str(home), **environment}
        self._ready_message, self.home = ready_message, home
        self._log_path = home.with_name(f"{home.name}-{arguments[0]}.log")
        self.process = None

    def start(self):
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                self._command,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.wait_until(lambda: self._ready_message in self.read_output(), 600)
        return self

    def read_output(self):
        return self._log_path.read_text()

    def wait_until(self, condition, timeout=240):
        def check_condition():
            assert self.process.poll() is None, self.read_output()
            return condition()

        return wait_until(check_condition, timeout, self.read_output)

    def list_descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, signal_number=signal.SIGINT):
        """Send a signal, SIGINT to the whole group, and wait until every descendant has exited."""
        if self.process is None or self.process.poll() is not None:
            return None
        processes = self.list_descendants()
        if signal_number == signal.SIGINT:
            os.killpg(self.process.pid, signal_number)
        else:
            self.process.send_signal(signal_number)
        try:
            exit_code = self.process.wait(90)
            wait_until(
                lambda: not _filter_running(processes), 90, lambda: _filter_running(processes)
            )
            return exit_code
        finally:
            self.process.kill()
            for process in _filter_running(processes):
                process.kill()


def _filter_running(processes):
    def is_running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_running, processes))
