"""The one process of a workspace that runs its controller, and how other commands find it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import Timeout
from pydantic import BaseModel

from pa_platform.workspace import Workspace, write_record

_FILE_NAME = "running.json"
_LOCK_NAME = "loop"
# Long enough to outlast another command's `find_running_instance`.
_LOCK_TIMEOUT_SECONDS = 1


class Instance(BaseModel):
    url: str
    model: str | None
    """The model that it serves by default."""
    mlflow_url: str | None = None
    """The MLflow UI that it started, if any."""


@contextmanager
def register_instance(workspace: Workspace, instance: Instance) -> Iterator[bool]:
    """Hold the workspace's controller lock in the block. Yield False if another process has it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.get_lock(_LOCK_NAME).acquire(_LOCK_TIMEOUT_SECONDS))
        except Timeout:
            is_owner = False
        else:
            is_owner = True
            write_record(workspace.root / _FILE_NAME, instance)
        yield is_owner


def find_running_instance(workspace: Workspace) -> Instance | None:
    path = workspace.root / _FILE_NAME
    if not path.exists():
        return None
    try:
        with workspace.get_lock(_LOCK_NAME).acquire(blocking=False):
            return None
    except Timeout:
        return Instance.model_validate_json(path.read_bytes())
