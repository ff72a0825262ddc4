"""One training run, from documents to an extractor."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch

from pa_model.config import TrainConfig, resolve_config, resolve_warm_start_config
from pa_model.document import Document
from pa_model.errors import InputError
from pa_model.extractor import Extractor
from pa_model.hashing import hash_annotation, hash_text, hash_value
from pa_model.inference.runtime import create_runtime
from pa_model.models.manifest import read_manifest
from pa_model.models.storage import verify_checksums
from pa_model.models.supervised.model import SupervisedModel
from pa_model.models.supervised.storage import read_tagger
from pa_model.models.supervised.tagger import Tagger, create_encoder
from pa_model.schema import Schema
from pa_model.text.examples import Example, make_examples
from pa_model.text.segmentation import fit_segmentation
from pa_model.training.distillation import convert_scores, select_rehearsal_examples
from pa_model.training.holdout import split_validation_set
from pa_model.training.loop import CheckpointCallback, fit_tagger
from pa_model.training.progress import Progress
from pa_model.training.schedule import Schedule, Stage

logger = logging.getLogger(__name__)

MAX_REPETITIONS = 4
"""How often an epoch of a warm start may contain an annotation that is new to the model."""


def train(
    documents: Sequence[Document],
    dev: Sequence[Document] | None = None,
    config: TrainConfig | None = None,
    *,
    teacher_labeled: Sequence[Document] = (),
    warm_start: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    checkpoint: CheckpointCallback | None = None,
    resume_from: Path | None = None,
) -> Extractor:
    """Train a tagger, on a GPU if there is one.

    When `torch.distributed` is initialized, each rank must pass the same arguments, and all get
    the same model.

    Args:
        documents: The training data. Documents that are not annotated are ignored.
        dev: The validation data. With None, documents are held out by their hash if there are
            enough. With `[]`, all are trained on, with a fixed schedule and calibration.
        config: The settings. By default a preset is selected.
        teacher_labeled: A teacher's scored predictions for other texts, from `label_with_teacher`.
            The model trains on them first, and then on `documents` alone.
        warm_start: The directory of a model whose weights training starts from.
        on_progress: Called after each step.
        checkpoint: Called on each rank after each epoch, with a function that saves the run.
        resume_from: Such a checkpoint. The run then ends with the same model as uninterrupted.

    Raises:
        InputError: The data has no entities, or `config` does not fit the encoder or `warm_start`.
        ModelError: The encoder, `warm_start` or `resume_from` cannot be loaded, or training
            diverged.
    """
    previous = read_manifest(Path(warm_start)) if warm_start else None
    previous_hashes = set(previous.annotation_hashes if previous else ())
    documents, dev = split_validation_set(documents, dev, previous_hashes)
    dev_hashes = {hash_text(document.text) for document in dev}
    taught = [
        convert_scores(document)
        for document in teacher_labeled
        if document.annotated and hash_text(document.text) not in dev_hashes
    ]
    if previous:
        config = resolve_warm_start_config(config, previous.config)
    else:
        config = resolve_config(config, [*documents, *taught])
    segmentation = fit_segmentation(documents, previous.segmentation if previous else None)
    examples_by_document = make_examples(documents, segmentation, config.window, config.symmetric)
    examples = [example for group in examples_by_document for example in group]
    teacher_examples = list(
        chain.from_iterable(make_examples(taught, segmentation, config.window, config.symmetric))
    )
    all_examples = examples + teacher_examples
    if not any(example.spans for example in all_examples):
        raise InputError(
            "the training data has no entities, so there is nothing to learn; "
            "annotate some documents first"
        )
    schema = (previous.labels if previous else Schema()).extend_with(all_examples)

    torch.manual_seed(config.seed)
    previous_tagger = None
    if warm_start and previous:
        verify_checksums(Path(warm_start), previous)
        manifest = previous.model_copy(update={"config": config})
        previous_tagger = read_tagger(Path(warm_start), manifest)
    encoder = previous_tagger.encoder if previous_tagger else create_encoder(config)
    encoder = encoder.extend_vocabulary([example.tokens for example in all_examples])
    tagger = Tagger(config, schema, segmentation, encoder)
    hashes = [hash_annotation(document) for document in documents]
    if previous_tagger:
        tagger.copy_weights_from(previous_tagger)
        examples += _repeat_new_examples(hashes, examples_by_document, previous_hashes)
    other_hashes = [hash_annotation(document) for document in (*dev, *taught)]

    stage = Stage.WARM_START if previous else Stage.COLD_START
    report_progress = on_progress or (lambda progress: None)
    runtime = create_runtime(training=True)
    if teacher_examples and examples:
        # Mixed into the same epochs, the teacher's errors would outweigh the annotations.
        stage = Stage.AFTER_TEACHER
        examples += select_rehearsal_examples(examples, teacher_examples)
        if not resume_from:  # A checkpoint is from the second stage.
            tagger = _pretrain_tagger(tagger.set_runtime(runtime), all_examples, report_progress)
    elif teacher_examples:
        stage, examples = Stage.TEACHER_LABELS, teacher_examples
    tagger, calibration = fit_tagger(
        tagger.set_runtime(runtime),
        Schedule(examples, config, stage, encoder.count_positions),
        dev,
        hash_value([dict(config), schema, hashes, other_hashes, len(examples)]),
        report_progress,
        checkpoint or (lambda write: None),
        resume_from,
    )
    trained_on = {hash_text(document.text) for document in (*documents, *dev)}
    trained_on.update(previous.trained_on if previous else ())
    return Extractor(
        SupervisedModel(tagger, calibration, trained_on, previous_hashes.union(hashes))
    )


def _pretrain_tagger(
    tagger: Tagger, examples: Sequence[Example], on_progress: Callable[[Progress], None]
) -> Tagger:
    """Train on a teacher's labels, with no checkpoints or metrics."""
    config = tagger.config.model_copy(update={"epochs": None})
    schedule = Schedule(examples, config, Stage.TEACHER_LABELS, tagger.encoder.count_positions)
    logger.info("Training on the teacher's labels first, for %d epochs.", schedule.epoch_count)

    def report_step(progress: Progress) -> None:
        on_progress(replace(progress, metrics={}))

    return fit_tagger(tagger, schedule, [], "", report_step, lambda write: None, None)[0]


def _repeat_new_examples(
    hashes: Sequence[str], examples_by_document: Sequence[list[Example]], previous_hashes: set[str]
) -> list[Example]:
    """Return extra copies of new and edited examples, so that the old do not outweigh them."""
    new_examples = [
        example
        for annotation_hash, examples in zip(hashes, examples_by_document, strict=True)
        if annotation_hash not in previous_hashes
        for example in examples
    ]
    old_count = sum(map(len, examples_by_document)) - len(new_examples)
    return new_examples * (min(MAX_REPETITIONS, old_count // (2 * max(1, len(new_examples)))) - 1)
