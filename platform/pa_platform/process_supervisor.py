"""Runs a command until standard input is closed, then terminates its process group.

A server started as `python -m pa_platform.process_supervisor COMMAND...` therefore exits with the
parent that holds the pipe, even if that parent receives SIGKILL.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

TERMINATION_TIMEOUT_SECONDS = 8


def main() -> None:
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    stop_requested = threading.Event()

    def request_stop_after(wait: Callable[[], object]) -> None:
        wait()
        stop_requested.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=request_stop_after, args=[wait], daemon=True).start()
    stop_requested.wait()
    os.killpg(os.getpid(), signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(TERMINATION_TIMEOUT_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
