"""Makes Label Studio show the served version: its backend, its selection, and fresh predictions."""

import logging

from pa_labelstudio.backend_client import is_teacher_version
from pa_labelstudio.client import UNCERTAINTY_SAMPLING, ProjectClient, ProjectInfo
from pa_labelstudio.controller.context import ControllerContext
from pa_labelstudio.controller.prediction_store import PredictionStore
from pa_labelstudio.instructions import render_instructions
from pa_labelstudio.projects.connection import Connection
from pa_labelstudio.projects.registration import find_backend, register_backend
from pa_labelstudio.projects.selection import Selection, describe_selection, update_selection
from pa_labelstudio.projects.state import ModelReview, PredictionSyncState, SelectionState
from pa_labelstudio.projects.store import Project, Signal
from pa_labelstudio.task_queries import UNANNOTATED, build_id_range
from pa_model.hashing import hash_value

logger = logging.getLogger(__name__)

FIRST_CHUNK_SIZE = 5
MAX_CHUNK_SIZE = 50
REFRESHED_TASK_COUNT = 5
MIN_REFRESH_SECONDS = 5
MIN_CHECK_SECONDS = 10
MAX_CHECK_SECONDS = 600
MAX_RETRY_SECONDS = 10
"""The longest wait after the backend has answered no task of a chunk."""
IDLE_VERSION_SECONDS = 10
"""The interval between requests for the served version, unless a new one is likely."""
ACTIVE_SECONDS = 120
"""How long a new version is likely after an event in Label Studio, or `expect_new_version`."""


class PredictionSync:
    """Follows the backend, whoever moved the champion. Each step is safe to repeat.

    It deletes no older prediction: an annotator may have one open, and Label Studio rejects an
    annotation whose prediction is gone.
    """

    def __init__(self, project: Project, context: ControllerContext) -> None:
        self._project, self._context = project, context
        self.state = project.recover_record(PredictionSyncState)
        self.served_version: str | None = None
        self._checked: tuple[str, Connection, ModelReview] | None = None
        self._info: ProjectInfo | None = None
        self._instructions = ""
        self._chunk_size = FIRST_CHUNK_SIZE
        self._check_time = self._full_check_time = self._checked_signal_time = 0.0
        self._version_time = self._expectation_time = self._refresh_time = 0.0
        self._retry_time = self._retry_seconds = 0.0

    @property
    def is_busy(self) -> bool:
        """Whether a chunk of the pool is due."""
        is_pending = self.state.selection == SelectionState.OWN and self.state.remaining_count > 0
        return is_pending and self._context.clock() >= self._retry_time

    def restart_pool(self) -> None:
        """Predict the pool again, because the backend now has a source that it lacked."""
        self._update_state(config_hash="")
        self._check_time = self._full_check_time = 0.0

    def expect_new_version(self) -> None:
        """Request the served version at each step of the next `ACTIVE_SECONDS`."""
        self._expectation_time = self._context.clock()

    def sync_predictions(self, review: ModelReview, revision: str = "") -> None:
        """Update the project's settings if due, and predict one chunk of the pool.

        The caller holds the project's lock.

        Args:
            review: Compares the served version with the project's existing predictions.
            revision: Changes when the same version would now predict something else.

        Raises:
            ArcloopError: A request failed.
        """
        connection = self._project.load_connection()
        client, version = self._context.create_client(connection), self._get_version(connection)
        if self._checked != (version, connection, review) or self._is_check_due(client):
            signal_time = self._project.get_signal_time(Signal.CHANGED)
            info = self._update_settings(client, connection, version, review)
            self._info, self._full_check_time = info, self._context.clock()
            if self.state.selection == SelectionState.OWN:
                self._update_pool(client, connection, info, version)
            self._checked = (version, self._project.load_connection(), review)
            self._check_time, self._checked_signal_time = self._context.clock(), signal_time
        backend = self._context.create_backend_client(connection)
        assert self._info is not None
        store = PredictionStore(client, backend, connection, self._info.label_config or "", version)
        if revision != self.state.refreshed_revision:
            self._refresh_next_tasks(store, revision)
        if self.is_busy:
            self._predict_chunk(store)

    def _get_version(self, connection: Connection) -> str:
        now = self._context.clock()
        activity_time = max(self._project.get_signal_time(Signal.CHANGED), self._expectation_time)
        is_active = self.is_busy or now - activity_time < ACTIVE_SECONDS
        if not self.served_version or is_active or now - self._version_time >= IDLE_VERSION_SECONDS:
            backend = self._context.create_backend_client(connection)
            self.served_version, self._version_time = backend.get_served_version(), now
        return self.served_version

    def _is_check_due(self, client: ProjectClient) -> bool:
        """Return whether to check everything. Without an event, a poll only reads the settings."""
        now = self._context.clock()
        if self._project.get_signal_time(Signal.CHANGED) != self._checked_signal_time:
            return now - self._check_time >= MIN_CHECK_SECONDS
        if now - self._check_time < self._context.settings.poll_seconds:
            return False
        if now - self._full_check_time >= MAX_CHECK_SECONDS or client.get_project() != self._info:
            return True
        self._check_time = now
        return False

    def _update_settings(
        self, client: ProjectClient, connection: Connection, version: str, review: ModelReview
    ) -> ProjectInfo:
        info = connection.fetch_project(client)
        # The first check also renews the URL and the credentials. Later ones must read the title,
        # as a concurrent request in Label Studio can write the previous one back.
        backend = self._checked and find_backend(client, connection)
        if not backend or backend.title != version:
            register_backend(client, connection, version)
        selection = update_selection(self._project, client, version, review)
        if selection != Selection(self.state.selection, self.state.other_version):
            self._update_state(selection=selection.state, other_version=selection.other_version)
            if notice := describe_selection(selection):
                logger.info("%s: %s", connection.name, notice)
        if connection.is_embedded:
            self._update_instructions(client, connection, info, version)
        return info

    def _update_instructions(
        self, client: ProjectClient, connection: Connection, info: ProjectInfo, version: str
    ) -> None:
        """Keep the instructions current, until a user writes or deletes them."""
        stored, written_hash = info.expert_instruction or "", self.state.instructions_hash
        if hash_value(stored) != (written_hash or hash_value("")):
            return
        has_model = connection.is_own_version(version) and not is_teacher_version(version)
        html = render_instructions(info.label_config or "", connection.labels, has_model)
        if html != self._instructions:
            settings: dict[str, str | bool] = {} if written_hash else {"show_instruction": True}
            # Label Studio sanitizes the HTML, so its response has what it stores.
            stored = (
                client.update_project(expert_instruction=html, **settings).expert_instruction or ""
            )
            self._update_state(instructions_hash=hash_value(stored))
            self._instructions = html

    def _update_pool(
        self, client: ProjectClient, connection: Connection, info: ProjectInfo, version: str
    ) -> None:
        """Start a new pool for a new version or config, or extend one that is half annotated."""
        state, pool_size = self.state, self._context.settings.pool_size
        config_hash = hash_value([info.label_config, len(connection.renames), connection.labels])
        if (state.pool_version, state.config_hash) != (version, config_hash):
            # Uncertainty sampling can serve any task, so each version scores the next range. In
            # the project's own order, the first unannotated tasks come next.
            start_id = 0
            if info.sampling == UNCERTAINTY_SAMPLING:
                is_new_version = state.pool_version != version
                start_id = state.pool_end_id if is_new_version else state.pool_start_id
            self._chunk_size, self._retry_time = FIRST_CHUNK_SIZE, 0.0
            self._update_state(
                pool_version=version,
                config_hash=config_hash,
                pool_start_id=start_id,
                pool_end_id=start_id,
                remaining_count=min(pool_size, client.count_tasks([UNANNOTATED])),
            )
        elif not state.remaining_count:
            # Label Studio's filter on versions matches substrings: `news/1` would count `news/12`.
            pool_range = build_id_range(state.pool_start_id, state.pool_end_id)
            pool_count = client.count_tasks([UNANNOTATED, *pool_range])
            if pool_count < (pool_size + 1) // 2:
                target_count = min(pool_size, client.count_tasks([UNANNOTATED]))
                if target_count > pool_count:
                    self._update_state(remaining_count=target_count - pool_count)

    def _refresh_next_tasks(self, store: PredictionStore, revision: str) -> None:
        """Predict the first unannotated tasks again, for annotators who open them in the table."""
        now = self._context.clock()
        if now - self._refresh_time < MIN_REFRESH_SECONDS:
            return
        self._refresh_time = now
        limit = min(REFRESHED_TASK_COUNT, self._context.settings.pool_size)
        is_shown = self.state.selection == SelectionState.OWN and limit > 0
        tasks = store.list_next_tasks(0, limit) if is_shown else []
        if not tasks or store.store_predictions(tasks) == len(tasks):
            self._update_state(refreshed_revision=revision)

    def _predict_chunk(self, store: PredictionStore) -> None:
        state = self.state
        tasks = store.list_next_tasks(
            state.pool_end_id, min(self._chunk_size, state.remaining_count)
        )
        if not tasks and state.pool_start_id:
            count = min(self._context.settings.pool_size, store.client.count_tasks([UNANNOTATED]))
            self._update_state(pool_start_id=0, pool_end_id=0, remaining_count=count)
        elif not tasks:
            self._update_state(remaining_count=0)
        elif not (done_count := store.store_predictions(tasks)):
            self._retry_seconds = min(2 * self._retry_seconds or 1, MAX_RETRY_SECONDS)
            self._retry_time = self._context.clock() + self._retry_seconds
        else:
            self._retry_seconds = 0
            self._chunk_size = min(max(2 * done_count, FIRST_CHUNK_SIZE), MAX_CHUNK_SIZE)
            self._update_state(
                pool_end_id=tasks[done_count - 1]["id"],
                remaining_count=state.remaining_count - done_count,
            )
        if not self.state.remaining_count:
            logger.info("%s: its predictions are in Label Studio", store.version)

    def _update_state(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)
        self._project.save_record(self.state)
