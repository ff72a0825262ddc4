"""A workspace that release 0.1.0 wrote. Never regenerate its files.

`arcloop up news.jsonl` imported 40 annotated and 12 unlabeled generated documents into the
embedded project `news`. Two rounds of 12 tasks were then added and submitted, each with a
`parent_prediction`. The loop promoted versions 1, 2 and 3, trained on 40, 52 and 64 annotations.

Afterward the logs were deleted, and the workspace's path in `mlflow.db` became `/workspace`, as if
it had been moved. Its credentials open nothing else, and its recorded ports have no server.
"""

import shutil
from pathlib import Path

_FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format_1" / "workspace"

RELEASE_DATA_PATH = _FIXTURE_DIRECTORY / "news.jsonl"


def unpack_release_workspace(directory):
    """Create the workspace at `directory`, for use as `ARCLOOP_HOME`, and return `directory`."""
    for archive_path in _FIXTURE_DIRECTORY.glob("*.tar.xz"):
        shutil.unpack_archive(archive_path, directory, filter="data")
    directory.chmod(0o700)
    return directory
