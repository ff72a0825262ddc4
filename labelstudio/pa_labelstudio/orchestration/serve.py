"""`arcloop serve`: the endpoint, and the controller unless another process runs it."""

import logging
import threading
from collections.abc import Callable

from pa_labelstudio.backend_client import BACKEND_PATH
from pa_labelstudio.instance import Instance, register_instance
from pa_labelstudio.orchestration.services import (
    check_bind_address,
    run_controller,
    run_endpoint,
    stop_on_signal,
)
from pa_model.models.loading import read_model_definition
from pa_platform.registry.location import locate_model
from pa_platform.registry.references import is_model_path
from pa_platform.servers import get_local_url
from pa_platform.settings import Settings

logger = logging.getLogger(__name__)


def run_server(
    settings: Settings,
    model: str | None,
    host: str,
    port: int,
    replicas: int,
    on_ready: Callable[[Instance], None],
) -> None:
    """Serve until interrupted. `on_ready` is called once the endpoint accepts requests.

    Raises:
        ArcloopError: The model does not exist, the address cannot be used, or Ray fails.
    """
    check_bind_address(settings, host, port)
    if model:
        directory = locate_model(model).directory
        read_model_definition(directory)  # An invalid label file is reported before Ray starts.
        model = str(directory) if is_model_path(model) else model
    url = get_local_url(host, port)
    instance = Instance(url=url, model=model)
    with stop_on_signal() as stack:
        owns_controller = stack.enter_context(register_instance(settings.workspace, instance))
        stack.enter_context(run_endpoint(settings, model, host, port, replicas))
        on_ready(instance)
        message = "API docs: %s/docs  Label Studio backend: %s  Ctrl-C stops it."
        logger.info(message, url, url + BACKEND_PATH)
        if owns_controller:
            run_controller(settings, url)
        logger.info("Another arcloop runs this workspace's loop, so this one only serves.")
        threading.Event().wait()
