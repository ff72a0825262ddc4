"""Shows the progress of training and prediction on standard error."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pa_cli.console import stderr

if TYPE_CHECKING:
    from pa_model.training.progress import Progress

logger = logging.getLogger(__name__)


@contextmanager
def show_training_progress() -> Iterator[Callable[[Progress], None]]:
    """Yield a callback that logs each epoch's metrics, and draws a bar on a terminal."""
    from rich.progress import Progress as ProgressBar

    with ProgressBar(console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def update_bar(progress: Progress) -> None:
            epoch = f"Epoch {progress.epoch}/{progress.epochs}"
            bar.update(task, description=epoch, completed=progress.step, total=progress.steps)
            if progress.metrics:
                metrics = (f"{name} {value:.3f}" for name, value in progress.metrics.items())
                logger.info("%s", "  ".join([epoch, *metrics]))

        yield update_bar
