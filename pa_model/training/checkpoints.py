"""The state from which an interrupted run resumes at the end of an epoch."""

from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from pa_model.errors import ModelError
from pa_model.inference.calibration import Calibration

STATE_FILE = "trainer_state.json"
TENSORS_FILE = "tensors.safetensors"


class TrainerState(BaseModel):
    """The state of a run, apart from its tensors."""

    run_hash: str
    """A hash of the run's data and settings."""
    best_calibration: Calibration
    epoch: int = 0
    best_score: float = 0.0
    evaluations_without_improvement: int = 0


def write_checkpoint(state: TrainerState, tensors: dict[str, Tensor], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    save_file(tensors, directory / TENSORS_FILE)
    (directory / STATE_FILE).write_text(state.model_dump_json())


def read_checkpoint(directory: Path, run_hash: str) -> tuple[TrainerState, dict[str, Tensor]]:
    """Raises `ModelError` if the checkpoint is damaged or belongs to another run."""
    try:
        state = TrainerState.model_validate_json((directory / STATE_FILE).read_bytes())
        tensors = load_file(directory / TENSORS_FILE)
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"cannot resume from {directory} ({error}); start a new run") from error
    if state.run_hash != run_hash:
        raise ModelError(
            f"the checkpoint in {directory} is of a run with other data or settings; "
            "start a new run"
        )
    return state, tensors
