"""The length of a run and the batch of each step. The seed determines both on all ranks."""

import random
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise
from math import ceil

from pa_model.config import TrainConfig
from pa_model.text.examples import Example
from pa_model.training.augmentation import Augmenter

MIN_WARM_START_STEPS = 64
WARM_START_EPOCHS = 2
TEACHER_EPOCH_FRACTION = 1 / 3
"""Of the usual epochs. More would only fit the teacher's errors."""
MIN_STEPS_AFTER_TEACHER = 32
MAX_EVALUATIONS = 8
MIN_STEPS_BETWEEN_EVALUATIONS = 60
LENGTH_JITTER = 0.04
"""Batches hold windows of similar length, which saves padding. Jitter varies their members."""


class Stage(Enum):
    """What a run starts from and trains on, which decides its length."""

    COLD_START = auto()
    WARM_START = auto()
    TEACHER_LABELS = auto()
    AFTER_TEACHER = auto()


class Schedule:
    def __init__(
        self,
        examples: Sequence[Example],
        config: TrainConfig,
        stage: Stage,
        count_positions: Callable[[Sequence[str]], int] = len,
    ) -> None:
        self.examples = examples
        self._config = config
        self._count_positions = count_positions
        self._augmenter = Augmenter(examples, config)
        self._batch_offsets = self._compute_batch_offsets()
        self.steps_per_epoch = len(self._batch_offsets) - 1
        self.epoch_count = config.epochs or self._compute_default_epochs(stage)
        self.step_count = self.epoch_count * self.steps_per_epoch

    def generate_batches(self, epoch: int) -> Iterator[tuple[list[Example], int]]:
        """Yield an epoch's global batches, each with its number of windows before concatenation."""
        rng = random.Random(f"{self._config.seed}/{epoch}")
        examples = [self._augmenter.augment_example(example, rng) for example in self.examples]
        examples.sort(
            key=lambda e: self._count_positions(e.tokens) * (1 + LENGTH_JITTER * rng.uniform(-1, 1))
        )
        for start, end in rng.sample(list(pairwise(self._batch_offsets)), self.steps_per_epoch):
            yield self._augmenter.augment_batch(examples[start:end], rng), end - start

    def is_evaluation_due(self, epoch: int) -> bool:
        """Evaluations are evenly spaced, and the last epoch has one."""
        interval = max(
            ceil(self.epoch_count / MAX_EVALUATIONS),
            ceil(MIN_STEPS_BETWEEN_EVALUATIONS / self.steps_per_epoch),
        )
        return (self.epoch_count - epoch) % interval == 0

    def _compute_batch_offsets(self) -> list[int]:
        """Return where the batches start and end among the examples sorted by length."""
        offsets, word_count = [0], 0
        for index, length in enumerate(sorted(len(example.tokens) for example in self.examples)):
            size = index - offsets[-1]
            if size == self._config.batch_size or (
                size and word_count + length > self._config.batch_words
            ):
                offsets.append(index)
                word_count = 0
            word_count += length
        return [*offsets, len(self.examples)]

    def _compute_default_epochs(self, stage: Stage) -> int:
        epochs, min_steps = self._config.usual_epochs, self._config.min_steps
        match stage:
            case Stage.WARM_START:
                epochs = min(epochs, WARM_START_EPOCHS)
                min_steps = min(min_steps, MIN_WARM_START_STEPS)
            case Stage.TEACHER_LABELS:
                epochs = ceil(TEACHER_EPOCH_FRACTION * epochs)
            case Stage.AFTER_TEACHER:
                epochs -= int(TEACHER_EPOCH_FRACTION * epochs)
                min_steps = min(min_steps, MIN_STEPS_AFTER_TEACHER)
        steps = min(max(epochs * self.steps_per_epoch, min_steps), self._config.max_steps)
        return ceil(steps / self.steps_per_epoch)
