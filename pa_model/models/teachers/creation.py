"""Creates the teacher that a label set names."""

from pathlib import Path
from typing import TYPE_CHECKING

from pa_model.labels import LabelSet, LlmTeacherConfig, LocalTeacherConfig
from pa_model.models.teachers.cache import AnswerCache
from pa_model.models.teachers.dictionary import DictionaryTeacher
from pa_model.models.teachers.llm.teacher import LlmTeacher
from pa_model.models.teachers.local.teacher import LocalTeacher
from pa_model.models.teachers.teacher import Teacher

if TYPE_CHECKING:
    import torch


def create_teacher(
    labels: LabelSet,
    device: "str | torch.device | None" = None,
    cache_directory: Path | None = None,
) -> Teacher:
    """Return a teacher with no annotations. Its networks load when it first needs them.

    Args:
        labels: The labels, and the type and settings of the teacher.
        device: A torch device. The default is a GPU if there is one, else the CPU.
        cache_directory: Where answers are kept for other processes and later runs.
    """
    match labels.teacher:
        case LocalTeacherConfig() as config:
            return LocalTeacher(labels, config, device, AnswerCache(cache_directory))
        case LlmTeacherConfig() as config:
            return LlmTeacher(labels, config, AnswerCache(cache_directory))
        case _:
            return DictionaryTeacher(labels)
