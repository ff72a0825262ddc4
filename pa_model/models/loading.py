"""Loads a model of any type."""

import gc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pa_model.labels import LlmTeacherConfig, is_label_file, read_label_file
from pa_model.models.manifest import Manifest, TeacherManifest, read_any_manifest
from pa_model.models.protocol import Model
from pa_model.models.storage import verify_checksums

if TYPE_CHECKING:
    import torch


def load_model(path: str | Path, device: "str | torch.device | None" = None) -> Model:
    """Load a model's directory or a label file on `device`, by default a GPU if there is one.

    Raises:
        ModelError: There is no model, or it is damaged or has a newer format.
        InputError: The label file is invalid.
    """
    manifest = read_model_definition(Path(path))
    if isinstance(manifest, TeacherManifest):
        return _load_teacher(manifest, device)
    with _pause_garbage_collection(), ThreadPoolExecutor(1) as pool:
        # Hashing releases the GIL, so it overlaps the import of torch.
        verification = pool.submit(verify_checksums, Path(path), manifest)
        from pa_model.inference.runtime import create_runtime
        from pa_model.models.supervised.model import SupervisedModel

        verification.result()
        return SupervisedModel.load(Path(path), manifest, create_runtime(device))


def read_model_definition(path: Path) -> Manifest | TeacherManifest:
    """Read what `load_model` would load, without torch. It raises the same errors."""
    if is_label_file(path):
        return TeacherManifest(labels=read_label_file(path), annotations=[])
    return read_any_manifest(path)


def _load_teacher(manifest: TeacherManifest, device: "str | torch.device | None") -> Model:
    from platformdirs import user_cache_path

    from pa_model.models.teachers.creation import create_teacher

    # An LLM's answers cost money, so they and its request count outlast the process.
    is_llm = isinstance(manifest.labels.teacher, LlmTeacherConfig)
    cache_directory = user_cache_path("arcloop") / "teacher" if is_llm else None
    teacher = create_teacher(manifest.labels, device, cache_directory)
    teacher = teacher.with_annotations(manifest.annotations)
    teacher.log_unsupported_labels()
    return teacher


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Imports create no garbage, but their many objects trigger full collections."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
