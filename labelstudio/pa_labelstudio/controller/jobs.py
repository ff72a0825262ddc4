"""The work that needs a model. It runs on Ray, and each call blocks until its job has ended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pa_labelstudio.controller.review_job import ReviewRequest, review_model
from pa_labelstudio.labeling_config import LabelingConfig
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.state import ModelReview
from pa_model.config import TrainConfig
from pa_model.document import Document
from pa_model.evaluation.folds import Fold
from pa_model.training.progress import Progress
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.retraining.result import RetrainingResult
from pa_platform.settings import Settings


@dataclass
class ModelJobs:
    """Imports Ray's modules on first use, which must follow `connect_to_ray`."""

    settings: Settings

    def run_retraining(
        self,
        connection: Connection,
        config: LabelingConfig,
        documents: list[Document],
        on_progress: Callable[[Progress], None],
        label_with_teacher: Callable[[Sequence[Document]], list[Document]],
    ) -> RetrainingResult:
        from pa_platform.retraining.pipeline import RetrainingPipeline

        champion = self._registry.get_state(connection.name).champion or 0
        renames = connection.get_renamed_labels(f"{connection.name}/{champion}", config)
        renamed_labels = {old.name: new_name for old, new_name in renames.items()}
        pipeline = RetrainingPipeline(self._registry, connection.name, connection.config)
        return pipeline.run_retraining(documents, on_progress, renamed_labels, label_with_teacher)

    def run_review(self, request: ReviewRequest) -> ModelReview:
        from pa_platform.compute.evaluation_job import run_evaluation_job

        version = self._registry.resolve_version(ModelReference.parse_text(request.version))
        review: ModelReview = run_evaluation_job(review_model, version.get_directory(), request)
        return review

    def run_cross_fitting(self, fold: Fold, config: TrainConfig) -> list[Document]:
        from pa_platform.compute.evaluation_job import run_evaluation_job

        return run_evaluation_job(_predict_fold, fold, config)

    @cached_property
    def _registry(self) -> Registry:
        return Registry(self.settings)


def _predict_fold(fold: Fold, config: TrainConfig) -> list[Document]:
    """The body of the job. The controller's own process must not import torch."""
    from pa_model.training.cross_fitting import predict_fold

    return predict_fold(fold, config)
