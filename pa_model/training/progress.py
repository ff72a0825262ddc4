"""What the training loop tells its caller after each step."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    """Steps and epochs count from 1. Early stopping may end a run before `steps`."""

    step: int
    steps: int
    epoch: int
    epochs: int
    metrics: dict[str, float] = field(default_factory=dict)
    """Filled exactly at an epoch's end: `loss`, and the `dev_` scores when they were taken."""
