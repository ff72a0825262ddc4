"""The training loop, with early stopping on validation documents."""

from collections.abc import Callable, Sequence
from pathlib import Path
from zlib import crc32

import torch

from pa_model.document import Document
from pa_model.evaluation import DocumentCounts, count_matches, sum_counts
from pa_model.inference.calibration import Calibration, get_default_calibration
from pa_model.inference.pipeline import predict_groups
from pa_model.inference.results import build_documents
from pa_model.inference.runtime import create_runtime
from pa_model.models.supervised.tagger import Tagger
from pa_model.training import distributed
from pa_model.training.calibration_fitting import fit_calibration
from pa_model.training.checkpoints import TrainerState, read_checkpoint, write_checkpoint
from pa_model.training.holdout import MIN_VALIDATION_ITEMS
from pa_model.training.optimization import Optimization
from pa_model.training.progress import Progress
from pa_model.training.schedule import Schedule

MAX_EVALUATIONS_WITHOUT_IMPROVEMENT = 3

CheckpointCallback = Callable[[Callable[[Path], None]], None]
"""Receives a function that writes a checkpoint to a directory, and may call it at once."""


def fit_tagger(
    tagger: Tagger,
    schedule: Schedule,
    dev: Sequence[Document],
    run_hash: str,
    on_progress: Callable[[Progress], None],
    checkpoint: CheckpointCallback,
    resume_from: Path | None,
) -> tuple[Tagger, Calibration]:
    """Return a tagger with the best averaged weights, ready to predict, and its calibration."""
    state = TrainerState(run_hash=run_hash, best_calibration=get_default_calibration(tagger.config))
    tensors = None
    if resume_from:
        state, tensors = read_checkpoint(resume_from, run_hash)
    optimization = Optimization(tagger, schedule.step_count, state.epoch * schedule.steps_per_epoch)
    if tensors:
        optimization.load_state(tensors)
    prediction_runtime = create_runtime(tagger.runtime.device)

    def report_progress(metrics: dict[str, float]) -> None:
        on_progress(
            Progress(
                optimization.step, schedule.step_count, state.epoch, schedule.epoch_count, metrics
            )
        )

    while (
        state.epoch < schedule.epoch_count
        and state.evaluations_without_improvement < MAX_EVALUATIONS_WITHOUT_IMPROVEMENT
    ):
        state.epoch += 1
        # Each rank has its own dropout masks, and a resumed run repeats them.
        seed = f"{tagger.config.seed}/{state.epoch}/{distributed.get_rank()}"
        torch.manual_seed(crc32(seed.encode()))
        for examples, window_count in schedule.generate_batches(state.epoch):
            optimization.run_step(examples, window_count)
            if optimization.step % schedule.steps_per_epoch:
                report_progress({})
        metrics = {"loss": optimization.pop_loss_sum() / len(schedule.examples)}
        if dev and schedule.is_evaluation_due(state.epoch):
            optimization.averaged_tagger.set_runtime(prediction_runtime)
            metrics |= _evaluate_average(optimization, dev, state)
        report_progress(metrics)
        checkpoint(lambda directory: write_checkpoint(state, optimization.get_state(), directory))
    if dev:
        optimization.restore_best_weights()
    return optimization.averaged_tagger.set_runtime(prediction_runtime), state.best_calibration


def validate_tagger(tagger: Tagger, dev: Sequence[Document]) -> tuple[Calibration, DocumentCounts]:
    """Return the calibration that fits `dev`, and the counts under it. Each rank does a shard."""
    predictions = distributed.all_gather_lists(
        list(predict_groups(tagger, distributed.get_local_shard(dev)))
    )
    gold = [document for prediction in predictions for document in prediction.group.documents]
    uncalibrated = [d for p in predictions for d in build_documents(p, tagger.schema)]
    symmetric_labels = tagger.config.symmetric
    prior = get_default_calibration(tagger.config)
    calibration = fit_calibration(prior, gold, uncalibrated, symmetric_labels)
    calibrated = map(calibration.calibrate_prediction, predictions)
    predicted = [d for p in calibrated for d in build_documents(p, tagger.schema)]
    return calibration, sum_counts(count_matches(gold, predicted, "strict", symmetric_labels))


def _evaluate_average(
    optimization: Optimization, dev: Sequence[Document], state: TrainerState
) -> dict[str, float]:
    """Score the averaged weights, and record them if they are the best so far."""
    calibration, counts = validate_tagger(optimization.averaged_tagger, dev)
    # With too few items, all checkpoints score 0 and the last one is kept.
    weighted_counts = ((1, counts.entities), (2, counts.relations))
    score = sum(weight * c.f1 for weight, c in weighted_counts if c.gold >= MIN_VALIDATION_ITEMS)
    if score >= state.best_score:
        optimization.store_best_weights()
        state.best_score, state.best_calibration = score, calibration
        state.evaluations_without_improvement = 0
    elif optimization.step >= optimization.tagger.config.min_steps:
        state.evaluations_without_improvement += 1
    return {"dev_entity_f1": counts.entities.f1, "dev_relation_f1": counts.relations.f1}
