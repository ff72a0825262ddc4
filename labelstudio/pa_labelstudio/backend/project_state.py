"""What a replica keeps for one project: the controller's inputs, the teacher and the dictionary."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pa_labelstudio.backend.teacher_backlog import TeacherBacklog
from pa_labelstudio.backend.teacher_runner import TeacherRunner
from pa_labelstudio.projects.state import SuggestionInputs
from pa_labelstudio.projects.store import Project
from pa_model.document import Document
from pa_model.errors import StorageError
from pa_model.labels import LabelSet
from pa_model.models.teachers.creation import create_teacher
from pa_model.models.teachers.dictionary import DictionaryTeacher
from pa_model.models.teachers.teacher import Teacher

PENDING_ANNOTATION_SECONDS = 60
"""How long a webhook's annotation is used if the controller does not confirm it."""
_CACHE_DIRECTORY = "teacher-cache"


@dataclass(frozen=True)
class Teachers:
    teacher: Teacher
    dictionary: Teacher
    runner: TeacherRunner
    backlog: TeacherBacklog

    @property
    def annotations(self) -> list[Document]:
        return self.dictionary.annotations

    @property
    def has_backlog(self) -> bool:
        """Whether the teacher still lacks some of `annotations`."""
        return len(self.teacher.annotations) < len(self.annotations)

    def with_annotations(self, annotations: Sequence[Document]) -> Teachers:
        """Return both with exactly these annotations."""
        teacher = self.teacher.with_annotations(annotations)
        return replace(
            self, teacher=teacher, dictionary=self.dictionary.with_annotations(annotations)
        )


class ProjectState:
    """Threads may share it. No method runs a teacher."""

    def __init__(self, project: Project) -> None:
        self.project, self._lock = project, threading.RLock()
        self._inputs = SuggestionInputs()
        self._inputs_signature: tuple[int, int] | None = None
        self._pending: dict[object, tuple[float, Document]] = {}
        self._teachers: Teachers | None = None

    def load_inputs(self) -> SuggestionInputs:
        """Return the controller's last inputs. A damaged file counts as none until rewritten."""
        with self._lock:
            signature = None
            with suppress(OSError):
                status = (self.project.directory / SuggestionInputs.FILE_NAME).stat()
                signature = (status.st_ino, status.st_mtime_ns)
            if signature != self._inputs_signature:
                self._inputs, self._inputs_signature = SuggestionInputs(), signature
                with suppress(StorageError):
                    self._inputs = self.project.load_record(SuggestionInputs)
            return self._inputs

    def add_pending_annotation(self, annotation: Document) -> None:
        """Use an annotation at once: the next task is requested before the controller reads it."""
        with self._lock:
            expiry_time = time.monotonic() + PENDING_ANNOTATION_SECONDS
            self._pending[annotation.id] = (expiry_time, annotation)

    def list_pending_annotations(self) -> list[Document]:
        with self._lock:
            known_ids, now = {d.id for d in self.load_inputs().annotations}, time.monotonic()
            self._pending = {
                task_id: entry
                for task_id, entry in self._pending.items()
                if task_id not in known_ids and entry[0] > now
            }
            return [annotation for _, annotation in self._pending.values()]

    def get_teachers(self, labels: LabelSet) -> Teachers:
        """Return the teacher and the dictionary of `labels`, with all known annotations."""
        with self._lock:
            pending, teachers = self.list_pending_annotations(), self._teachers
            if teachers is None or teachers.teacher.labels != labels:
                teachers = self._create_teachers(labels)
            annotations = [*self._inputs.annotations, *pending]
            # Each is replaced only after a change, so that it keeps what it has fitted.
            if annotations != teachers.annotations:
                teachers = replace(
                    teachers, dictionary=teachers.dictionary.with_annotations(annotations)
                )
            usable = teachers.backlog.select_annotations(annotations)
            if usable != teachers.teacher.annotations:
                teachers = replace(teachers, teacher=teachers.teacher.with_annotations(usable))
            self._teachers = teachers
            return teachers

    def _create_teachers(self, labels: LabelSet) -> Teachers:
        cache_directory = self.project.workspace.ensure_directory(_CACHE_DIRECTORY)
        teacher = create_teacher(labels, cache_directory=cache_directory)
        runner = TeacherRunner(self.project.name, teacher)
        return Teachers(teacher, DictionaryTeacher(labels), runner, TeacherBacklog(teacher))
