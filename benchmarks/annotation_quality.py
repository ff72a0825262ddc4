"""Simulates annotators who get relations wrong, and checks that arcloop finds them.

python -m benchmarks.annotation_quality agreement CORPORA/conll04/train.json
python -m benchmarks.annotation_quality errors CORPORA/conll04/train.json --preset fast
"""

import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated, NamedTuple

import typer

from pa_labelstudio.projects.error_report import MAX_LISTED_ERRORS, TaskError
from pa_model import Document, Relation, TrainConfig
from pa_model.evaluation.agreement import compute_agreement
from pa_model.evaluation.annotation_statistics import AnnotationStatistics
from pa_model.evaluation.folds import plan_fold
from pa_model.evaluation.suspected_errors import find_suspected_errors, rank_errors
from pa_model.formats import Notes, read

ERROR_RATES = (0.05, 0.15, 0.5)

app = typer.Typer(help=__doc__, add_completion=False)


class Mistake(StrEnum):
    REVERSED = "reversed"
    RELABELED = "relabeled"
    DROPPED = "dropped"


class SimulatedAnnotation(NamedTuple):
    task_id: int
    annotator_id: int
    annotator: str
    document: Document
    mistakes: dict[frozenset[tuple[int, int]], Mistake]
    """By the offsets of the two entities."""


def simulate_annotator(
    gold: Sequence[Document], error_rate: float, rng: random.Random, annotator_id: int = 0
) -> list[SimulatedAnnotation]:
    """Reverse, relabel or drop each relation with a total probability of `error_rate`."""
    labels = sorted({r.label for document in gold for r in document.relations if r.label})
    annotations = []
    for task_id, document in enumerate(gold):
        relations, mistakes = [], {}
        for relation in document.relations:
            head, tail, label = relation.head, relation.tail, relation.label
            mistake = rng.choice(list(Mistake)) if rng.random() < error_rate else None
            if mistake is Mistake.REVERSED:
                head, tail = tail, head
            elif mistake is Mistake.RELABELED:
                label = rng.choice([other for other in labels if other != label])
            if mistake is not Mistake.DROPPED:
                relations.append(Relation(head=head, tail=tail, label=label))
            if mistake:
                entities = (document.entities[head], document.entities[tail])
                mistakes[frozenset((e.start, e.end) for e in entities)] = mistake
        noisy = document.model_copy(update={"id": task_id, "relations": relations})
        name = f"{error_rate:.0%} wrong"
        annotations.append(SimulatedAnnotation(task_id, annotator_id, name, noisy, mistakes))
    return annotations


def predict_out_of_sample(documents: Sequence[Document], config: TrainConfig) -> list[Document]:
    """Cross-fit as the loop does for a project that was annotated before it was connected."""
    from pa_model.training.cross_fitting import predict_fold

    predictions: dict[object, Document] = {}
    while targets := [document for document in documents if document.id not in predictions]:
        predictions |= {p.id: p for p in predict_fold(plan_fold(documents, targets), config)}
    return [predictions[document.id] for document in documents]


Corpus = Annotated[Path, typer.Argument(help="Annotated documents, taken as the truth.")]


@app.command("agreement")
def measure_agreement(corpus: Corpus, tasks: int = 1000, seeds: int = 20) -> None:
    """Print how often three annotators of `tasks` random documents are ranked correctly."""
    gold = read(corpus, notes=Notes())
    correct_count, scores = 0, defaultdict(list)
    for rng in map(random.Random, range(seeds)):
        sample = rng.sample(gold, min(tasks, len(gold)))
        annotators = compute_agreement(
            annotation
            for index, rate in enumerate(ERROR_RATES)
            for annotation in simulate_annotator(sample, rate, rng, index)
        ).annotators
        is_tied = len({annotator.relation_f1 for annotator in annotators}) < len(annotators)
        correct_count += not is_tied and [a.id for a in annotators] == [0, 1, 2]
        for annotator in annotators:
            scores[annotator.name].append(annotator.relation_f1)
    means = {name: round(100 * fmean(values), 1) for name, values in scores.items()}
    typer.echo(
        json.dumps({"seeds": seeds, "ranked_correctly": correct_count, "relation_f1": means})
    )


@app.command("errors")
def measure_suspected_errors(
    corpus: Corpus,
    preset: str | None = None,
    seed: int = 1,
    error_rate: float = 0.1,
    cache: Annotated[
        Path | None, typer.Option(help="A .jsonl file that keeps this run's predictions.")
    ] = None,
) -> None:
    """Print how many of the first suspected errors are simulated mistakes."""
    annotations = simulate_annotator(read(corpus, notes=Notes()), error_rate, random.Random(seed))
    documents = [annotation.document for annotation in annotations]
    start_time = time.process_time()
    if cache and cache.exists():
        predictions = list(map(Document.model_validate_json, cache.read_bytes().splitlines()))
    else:
        config = TrainConfig.model_validate({"preset": preset, "seed": seed})
        predictions = predict_out_of_sample(documents, config)
        if cache:
            cache.write_text("".join(f"{p.to_json()}\n" for p in predictions), "utf-8")
    result = {
        "mistakes": sum(len(annotation.mistakes) for annotation in annotations),
        "cpu_seconds": round(time.process_time() - start_time),
        "with_predictions": score_suspected_errors(annotations, predictions),
        "without_predictions": score_suspected_errors(annotations, [None] * len(documents)),
    }
    typer.echo(json.dumps(result))


def score_suspected_errors(
    annotations: Sequence[SimulatedAnnotation], predictions: Sequence[Document | None]
) -> dict[str, object]:
    """An error is real if it is on the two entities of a mistake. One on an entity never is."""
    examples = list(zip((a.document for a in annotations), predictions, strict=True))
    statistics = AnnotationStatistics(examples)
    errors = [
        TaskError(**dict(error), task_id=task_id)
        for task_id, example in enumerate(examples)
        for error in find_suspected_errors(*example, statistics)
    ]

    def find_mistakes(errors: Sequence[TaskError]) -> list[Mistake]:
        items = ((error.task_id, error.annotated or error.expected) for error in errors)
        pairs = dict.fromkeys((task_id, frozenset(item.spans)) for task_id, item in items if item)
        return [m for task_id, pair in pairs if (m := annotations[task_id].mistakes.get(pair))]

    listed = rank_errors(errors, MAX_LISTED_ERRORS)
    return {
        "listed": len(listed),
        "listed_and_real": len(find_mistakes(listed)),
        "listed_by_mistake": Counter(find_mistakes(listed)),
        "suspected": len(errors),
        "suspected_by_mistake": Counter(find_mistakes(errors)),
    }


if __name__ == "__main__":
    app()
