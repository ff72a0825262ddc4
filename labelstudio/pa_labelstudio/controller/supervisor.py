"""Keeps one thread running for each connected project."""

import threading
from typing import Self

from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.project_task import ProjectTask
from pa_labelstudio.projects.store import ProjectStore

STEP_SECONDS = 1.0
# Longer than the polling interval of a command that waits for the project's lock.
_BUSY_STEP_SECONDS = 0.1


class Controller:
    """Call `supervise_tasks` periodically. Leaving the `with` block stops all tasks."""

    def __init__(self, store: ProjectStore, context: ControllerContext) -> None:
        self._store, self._context = store, context
        self._tasks: dict[str, _TaskThread] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for thread in self._tasks.values():
            thread.stop()

    def supervise_tasks(self) -> None:
        """Start a task for each project that has no live one, and stop those of removed ones."""
        projects = {project.name: project for project in self._store.list_projects()}
        for name, thread in list(self._tasks.items()):
            if name not in projects or not thread.is_alive():
                self._tasks.pop(name).stop()
        for name in projects.keys() - self._tasks.keys():
            self._tasks[name] = _TaskThread(name, ProjectTask(projects[name], self._context))
            self._tasks[name].start()


class _TaskThread(threading.Thread):
    """A daemon, so that a request to an unresponsive server cannot block the exit."""

    def __init__(self, name: str, task: ProjectTask) -> None:
        super().__init__(name=f"project-{name}", daemon=True)
        self._task, self._stop_requested = task, threading.Event()

    def run(self) -> None:
        while not self._stop_requested.is_set():
            self._task.run_step()
            self._stop_requested.wait(_BUSY_STEP_SECONDS if self._task.is_busy else STEP_SECONDS)
        self._task.stop()  # The last step may have queued a job.

    def stop(self) -> None:
        self._stop_requested.set()
        self._task.stop()
