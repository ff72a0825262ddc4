"""The `arcloop` executable. It imports no dependency, so that it can report a missing one."""

import atexit
import gc
import sys


def main() -> None:
    # The last collection would visit each of torch's objects, just before the process ends.
    atexit.register(gc.freeze)
    try:
        from pa_cli.main import main as run_command

        run_command()
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: this command needs the module {error.name!r}, which is not installed. "
            "The slim install has only what `Extractor` needs. For all commands, run "
            "`pip install .` in arcloop's source directory."
        )
