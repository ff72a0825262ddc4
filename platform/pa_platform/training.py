"""What `arcloop train` does: train, register, report and export one model."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pa_model.atomic import check_writable
from pa_model.document import Document
from pa_model.errors import ArcloopError, InputError, StorageError
from pa_model.labels import LabelSet
from pa_model.training.progress import Progress
from pa_platform.compute.cluster import connect_to_ray
from pa_platform.compute.model_files import ModelFiles
from pa_platform.compute.report import log_report
from pa_platform.compute.training_job import run_training_job
from pa_platform.compute.training_spec import TrainingJob
from pa_platform.registry.client import Registry
from pa_platform.registry.version import PromotionReason, Version
from pa_platform.retraining.symmetry import add_symmetric_labels
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)


def train_and_register(
    settings: Settings,
    name: str,
    job: TrainingJob,
    output_directory: Path | None,
    on_progress: Callable[[Progress], None],
    labels: LabelSet | None = None,
    unlabeled: Sequence[Document] = (),
) -> Version:
    """Train a version of `name`, which becomes the champion if `name` has none.

    Args:
        settings: The workspace, the Ray cluster and the MLflow server.
        name: The registered model.
        job: What to train.
        output_directory: Receives a copy of the model before it is registered.
        on_progress: Called during training.
        labels: Defines a teacher, whose labels for `unlabeled` the model also learns from.
        unlabeled: Texts without annotations.

    Raises:
        ArcloopError: A step failed. If the model was trained, the message says where it is.
    """
    from pa_model.models.storage import check_can_save
    from pa_model.training.holdout import split_validation_set

    if output_directory:
        check_can_save(output_directory)
        check_writable(output_directory)
    training, validation_documents = split_validation_set(job.documents, job.validation_documents)
    registry = Registry(settings)
    if labels:
        job = replace(
            job,
            config=add_symmetric_labels(job.config, labels),
            teacher_labeled=_label_texts(settings, labels, training, unlabeled),
        )
    export_errors: list[ArcloopError] = []

    def export_model(model_directory: Path) -> None:
        if output_directory:
            try:
                check_can_save(output_directory)
                ModelFiles.read(model_directory).write(output_directory)
                logger.info("Saved the model in %s.", output_directory)
            except ArcloopError as error:
                export_errors.append(error)

    logger.info("Read %s annotated documents. Starting Ray.", f"{len(job.documents):,}")
    with connect_to_ray(settings):
        version = run_training_job(registry, name, job, on_progress, on_model_saved=export_model)
        if registry.promote_if_unchanged(version, PromotionReason.FIRST_VERSION, None):
            logger.info("Registered %s, which is the champion.", version.full_name)
        else:
            logger.info(
                "Registered %s. To make it the champion: arcloop promote %s",
                version.full_name,
                version.full_name,
            )
        if validation_documents:
            try:
                log_report(version, validation_documents)
            except ArcloopError as error:
                logger.warning("The evaluation report was not stored: %s", str(error))
    if export_errors:
        raise StorageError(
            f"the model is registered as {version.full_name}, but {export_errors[0]}"
        )
    return version


def _label_texts(
    settings: Settings,
    labels: LabelSet,
    annotated: Sequence[Document],
    unlabeled: Sequence[Document],
) -> list[Document]:
    from pa_model.models.teachers.creation import create_teacher
    from pa_model.training.distillation import label_with_teacher

    # The cache lets an interrupted run resume with the same labels.
    teacher = create_teacher(
        labels, cache_directory=settings.workspace.ensure_directory("teacher-cache")
    )
    labeled = label_with_teacher(teacher, annotated, unlabeled)
    if not any(document.entities for document in (*annotated, *labeled)):
        raise InputError(
            "the data has no entities, and the teacher found none. Describe the labels or list "
            "their terms in the label file, or annotate some texts: arcloop up DATA"
        )
    logger.info("The teacher labeled %d of %d unlabeled texts.", len(labeled), len(unlabeled))
    return labeled
