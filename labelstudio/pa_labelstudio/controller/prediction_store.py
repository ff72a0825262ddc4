"""Predicts unannotated tasks through the backend, and stores the results in Label Studio."""

import logging
from dataclasses import dataclass

from pa_labelstudio.backend_client import BackendClient
from pa_labelstudio.client import ProjectClient
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.task_queries import UNANNOTATED, TaskFilter, build_id_range
from pa_model.formats.label_studio import Json

logger = logging.getLogger(__name__)

_ID_WINDOW_SIZE = 2000
_INPUT_FIELDS = ("id", "data")


@dataclass(frozen=True)
class PredictionStore:
    """It changes and deletes no prediction: each is the record of what an annotator saw."""

    client: ProjectClient
    backend: BackendClient
    connection: Connection
    label_config: str
    version: str

    def list_next_tasks(self, after_id: int, limit: int) -> list[Json]:
        """Return up to `limit` unannotated tasks after `after_id`, and none only at the end."""
        # Label Studio counts all matches, so a window of ids is tried before the whole project.
        window = [UNANNOTATED, *build_id_range(after_id, after_id + _ID_WINDOW_SIZE)]
        remainder = [UNANNOTATED, TaskFilter("id", "greater", after_id)]
        return (
            self.client.query_tasks(window, limit, _INPUT_FIELDS).tasks
            or self.client.query_tasks(remainder, limit, _INPUT_FIELDS).tasks
        )

    def store_predictions(self, tasks: list[Json]) -> int:
        """Add a prediction to each task where it differs from the newest one of `version`.

        Returns:
            The number of leading `tasks` that are done. A slow model leaves some, and a backend
            that has moved on to another version leaves all.
        """
        results = self.backend.predict_tasks(tasks, self.label_config)
        by_task_id = {t["id"]: result for t, result in zip(tasks, results, strict=False) if result}
        if any(result["model_version"] != self.version for result in by_task_id.values()):
            return 0
        if by_task_id:
            # Meanwhile, the label stream may have predicted a task, or a user annotated it.
            filters = [UNANNOTATED, TaskFilter("id", "in_list", list(by_task_id))]
            self._create_predictions(
                [
                    {"task": task["id"], **by_task_id[task["id"]]}
                    for task in self.client.iterate_tasks(filters)
                    if not self._is_stored(task, by_task_id[task["id"]])
                ]
            )
        return len(results)

    def _is_stored(self, task: Json, prediction: Json) -> bool:
        stored = [p for p in task["predictions"] if p["model_version"] == self.version]
        newest = max(stored, key=lambda record: record["id"], default=None)
        return newest is not None and _strip_scores(newest) == _strip_scores(prediction)

    def _create_predictions(self, predictions: list[Json]) -> None:
        if not self.connection.is_embedded:
            # With its default feature flags, Label Studio recounts all tasks on each bulk import.
            for prediction in predictions:
                self.client.create_prediction(prediction)
        elif predictions:
            dropped_count = len(predictions) - self.client.import_predictions(predictions)
            if dropped_count:
                logger.warning(
                    "%s: Label Studio dropped %d predictions", self.version, dropped_count
                )


def _strip_scores(prediction: Json) -> list[Json]:
    return [{**item, "score": None} for item in prediction["result"] or []]
