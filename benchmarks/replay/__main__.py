"""Replays a gold corpus through the loop, from no annotations and no model.

A simulated annotator corrects each suggestion, and waits for the teacher and for each retraining.
The loop's own selection, policy, trainer and gate run on MLflow in a temporary workspace.
"""

import json
import logging
import os
import random
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.replay import report
from benchmarks.replay.simulation import Order, Simulation
from pa_cli.console import configure_logging
from pa_cli.data_io import read_documents
from pa_cli.options import ConfigFile, Preset, load_train_config
from pa_model.config import TrainConfig
from pa_model.document import Document
from pa_model.labels import LabelSet, read_label_file
from pa_model.models.loading import load_model
from pa_model.models.protocol import Model
from pa_model.models.teachers.creation import create_teacher
from pa_model.models.teachers.dictionary import DictionaryTeacher
from pa_model.training.progress import Progress
from pa_platform.compute.cluster import connect_to_ray
from pa_platform.compute.training_spec import TrainingJob
from pa_platform.registry.client import Registry
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import Version
from pa_platform.retraining.pipeline import RetrainingPipeline, TeacherLabeler
from pa_platform.retraining.result import describe_result
from pa_platform.retraining.symmetry import add_symmetric_labels
from pa_platform.settings import Settings

logger = logging.getLogger("pa_cli.replay")  # `configure_logging` prints those under pa_cli.


def main(
    corpus: Annotated[str, typer.Argument(help="Gold annotations, in any format.")],
    labels: Annotated[
        Path | None, typer.Option(help="A label file. By default, the corpus's label names.")
    ] = None,
    tasks: Annotated[int | None, typer.Option(min=1, help="Stop after this many tasks.")] = None,
    test: Annotated[
        str | None, typer.Option(help="Gold annotations to check the F1 intervals against.")
    ] = None,
    accept_wrong: Annotated[
        float, typer.Option(min=0, max=1, help="The rate at which wrong suggestions are kept.")
    ] = 0.0,
    order: Order = Order.PROJECT,
    preset: Preset = None,
    config_file: ConfigFile = None,
    seed: int = 0,
    in_process: Annotated[bool, typer.Option(help="Train and gate without Ray.")] = False,
    teacher_cache: Annotated[
        Path | None, typer.Option(help="A directory that keeps the teacher's answers.")
    ] = None,
    dump: Annotated[
        Path | None, typer.Option(help="Receives each task's record, again after a retest.")
    ] = None,
    plot_file: Annotated[Path, typer.Option("--plot")] = Path("replay.png"),
) -> None:
    configure_logging()
    gold = [d.model_copy(update={"id": i}) for i, d in enumerate(read_annotated_documents(corpus))]
    random.Random(seed).shuffle(gold)
    test_documents = read_annotated_documents(test) if test else []
    label_set = read_label_file(labels) if labels else list_label_names(gold)
    config = load_train_config(config_file, preset=preset, seed=seed) or TrainConfig()
    config = add_symmetric_labels(config, label_set)
    checkpoints = []
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        dump_file = stack.enter_context(Path(dump or os.devnull).open("w", 1, "utf-8"))
        settings = Settings(home=home, tracking_uri=None)
        if not in_process:
            stack.enter_context(connect_to_ray(settings))
        pipeline = RetrainingPipeline(Registry(settings), "replay", config)
        if in_process:
            pipeline = replace(
                pipeline, run_training=train_in_process, run_evaluation=lambda f, *args: f(*args)
            )
        simulation = Simulation(
            backlog=gold,
            teacher=create_teacher(label_set, cache_directory=teacher_cache or home / "teacher"),
            dictionary=DictionaryTeacher(label_set),
            retrain=partial(retrain_model, pipeline),
            task_count=min(tasks or len(gold), len(gold)),
            pool_size=settings.pool_size,
            order=order,
            accept_wrong_rate=accept_wrong,
            symmetric_labels=frozenset(config.symmetric),
            on_record=lambda record: print(record.model_dump_json(), file=dump_file),
        )
        records = simulation.records
        for is_checkpoint in simulation.annotate_tasks():
            if is_checkpoint:
                logger.info("%d tasks: %s", len(records), report.summarize_edits(records))
                if test and (checkpoint := report.check_intervals(simulation, test_documents)):
                    logger.info("  %s", json.dumps(checkpoint))
                    checkpoints.append(checkpoint)
    results = {
        "documents": len(records),
        "order": order,
        "retrains": simulation.retraining_count,
        "promotions": simulation.promotion_count,
        **report.summarize_edits(records),
    }
    if accept_wrong:
        counts = report.list_edit_counts(records, report.KINDS["all"], simulation.gold)
        results["edits_saved_toward_gold"] = report.compute_saved_fraction(counts)
    if test:
        results |= {"coverage": report.compute_coverage(checkpoints), "checkpoints": checkpoints}
    typer.echo(json.dumps(results))
    report.plot_savings(records, plot_file)


def read_annotated_documents(source: str) -> list[Document]:
    return [document for document in read_documents([source]) if document.annotated]


def list_label_names(documents: list[Document]) -> LabelSet:
    """Return the labels as a labeling config without hints gives them."""
    entities = {entity.label for document in documents for entity in document.entities}
    relations = {r.label for document in documents for r in document.relations if r.label}
    return LabelSet.model_validate({"entities": sorted(entities), "relations": sorted(relations)})


def retrain_model(
    pipeline: RetrainingPipeline, documents: list[Document], labeler: TeacherLabeler
) -> tuple[str, Model] | None:
    result = pipeline.run_retraining(documents, lambda _: None, label_with_teacher=labeler)
    logger.info("  version %d %s", result.version, describe_result(result))
    if not result.promoted:
        return None
    champion = pipeline.registry.resolve_version(ModelReference(pipeline.name))
    return champion.full_name, load_model(champion.get_directory())


def train_in_process(
    registry: Registry,
    name: str,
    job: TrainingJob,
    on_progress: Callable[[Progress], None],
    tags: Mapping[str, str],
) -> Version:
    from pa_model.training.run import train

    model = train(
        job.documents,
        job.validation_documents,
        job.config,
        warm_start=job.warm_start,
        teacher_labeled=job.teacher_labeled,
        on_progress=on_progress,
    )
    with tempfile.TemporaryDirectory() as directory:
        model.save(Path(directory, "model"))
        return registry.import_version(name, Path(directory, "model"), tags)


if __name__ == "__main__":
    typer.run(main)
