"""Scores the teacher, and students that it helps to train on a few annotations.

python -m benchmarks.few_labels TRAIN TEST LABELS --annotated 0 --annotated 20 --annotated 100
"""

import json
import random
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.typed_text import remove_token_spaces
from pa_model import Document, TrainConfig, read, train
from pa_model.evaluation import count_matches, sum_counts
from pa_model.labels import read_label_file
from pa_model.models.protocol import Model
from pa_model.models.teachers.creation import create_teacher
from pa_model.training.distillation import label_with_teacher

UNLABELED_COUNT = 500


def main(
    train_file: Path,
    test_file: Path,
    label_file: Path,
    annotated: Annotated[list[int], typer.Option(help="0 scores the teacher alone.")],
    seed: Annotated[list[int], typer.Option(help="Each seed draws its annotations.")] = [0],  # noqa: B006
    preset: str = "small",
    teacher_cache: Path | None = None,
) -> None:
    """Print one JSON object for each run. F1 is strict, in percent."""
    corpus, test = read(train_file), read(test_file)
    random.Random(0).shuffle(corpus)
    unlabeled = [Document(text=document.text) for document in corpus[-UNLABELED_COUNT:]]
    teacher = create_teacher(read_label_file(label_file), cache_directory=teacher_cache)
    for count in annotated:
        for draw in seed if count else seed[:1]:
            model: Model = teacher
            if count:
                documents = random.Random(draw).sample(corpus[:-UNLABELED_COUNT], count)
                config = TrainConfig.model_validate({"preset": preset, "seed": draw})
                labeled = label_with_teacher(teacher, documents, unlabeled)
                model = train(documents, None, config, teacher_labeled=labeled).model
            forms = {"tokenized": test, "typed": list(map(remove_token_spaces, test))}
            scores = {name: score_model(model, gold) for name, gold in forms.items()}
            typer.echo(json.dumps({"annotated": count, "seed": draw, **scores}))


def score_model(model: Model, gold: list[Document]) -> dict[str, float]:
    counts = sum_counts(count_matches(gold, model.extract(document.text for document in gold)))
    return {
        "entity_f1": round(100 * counts.entities.f1, 1),
        "relation_f1": round(100 * counts.relations.f1, 1),
    }


if __name__ == "__main__":
    typer.run(main)
