"""Trains on a public corpus and scores its test set from raw text. See docs/benchmarks.md.

python -m benchmarks.accuracy CORPORA conll04 --preset small
"""

import json
import random
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from pa_model import Document, TrainConfig, train
from pa_model.evaluation import Mode, evaluate
from pa_model.formats import Notes, read
from pa_model.splits import assign_split
from pa_model.training.progress import Progress


@dataclass(frozen=True)
class Corpus:
    """Paths inside the corpora's directory. With no dev set, training holds out its own."""

    train: tuple[str, ...]
    dev: str | None
    test: str | None
    """None holds out the documents that their hash assigns to the gate split."""
    mode: Mode = "strict"
    symmetric: tuple[str, ...] = ()


CORPORA = {
    "conll04": Corpus(("conll04/train.json",), "conll04/dev.json", "conll04/test.json"),
    "scierc": Corpus(
        ("scierc/train.json",),
        "scierc/dev.json",
        "scierc/test.json",
        "boundaries",
        symmetric=("Compare", "Conjunction"),
    ),
    "webnlg": Corpus(("webnlg/train.json",), "webnlg/dev.json", "webnlg/test.json", "surface"),
    "nyt": Corpus(("nyt24/valid.json", "nyt24/test.json"), None, "nyt-cotype/test.json", "surface"),
    "mspt": Corpus(("mspt/train",), "mspt/dev", "mspt/test"),
    "sanwen": Corpus(("sanwen",), None, None),
    # The 2020 test file is mostly unannotated, so the development set is scored.
    "ehealthkd": Corpus(
        ("ehealthkd/training",), None, "ehealthkd/development/main", symmetric=("same-as",)
    ),
}


def main(
    directory: Annotated[Path, typer.Argument(help="The directory that holds the corpora.")],
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(CORPORA)}.")],
    preset: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    sentences: Annotated[
        int | None, typer.Option(help="Train on this many, drawn by the seed, with no dev set.")
    ] = None,
    without: Annotated[
        str | None, typer.Option(help="A setting to turn off, such as self_matching.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where to save the model.")] = None,
) -> None:
    """Prints one JSON object of scores, in percent."""
    if name not in CORPORA:
        raise typer.BadParameter(f"{name} is not one of {', '.join(CORPORA)}")
    corpus = CORPORA[name]
    documents, dev, test = _read_splits(directory, corpus)
    if sentences:
        documents, dev = random.Random(seed).sample(documents, sentences), []
    settings = {"preset": preset, "epochs": epochs, "seed": seed, "symmetric": corpus.symmetric}
    config = TrainConfig.model_validate(settings | ({without: False} if without else {}))

    start = time.process_time()
    epoch_ends: list[Progress] = []

    def print_progress(progress: Progress) -> None:
        if progress.metrics:
            epoch_ends.append(progress)
            typer.echo(f"{time.process_time() - start:.0f} s: {progress}", err=True)

    extractor = train(documents, dev, config, on_progress=print_progress)
    seconds = time.process_time() - start
    if out:
        extractor.save(out)
    evaluation = evaluate(test, extractor.extract(d.text for d in test), corpus.symmetric)
    scores = evaluation.overall[corpus.mode]
    result = {
        "corpus": name,
        "mode": corpus.mode,
        "preset": extractor.model.preset,
        "seed": seed,
        "without": without,
        "documents": len(documents),
        "test_documents": len(test),
        "epochs": epoch_ends[-1].epoch,
        "cpu_seconds": round(seconds),
        "entity_f1": round(100 * scores.entities.f1, 1),
        "relation_precision": round(100 * scores.relations.precision, 1),
        "relation_recall": round(100 * scores.relations.recall, 1),
        "relation_f1": round(100 * scores.relations.f1, 1),
        "calibration_error": round(evaluation.calibration_error, 3),
    }
    typer.echo(json.dumps(result))


def _read_splits(
    directory: Path, corpus: Corpus
) -> tuple[list[Document], list[Document] | None, list[Document]]:
    notes = Notes()
    documents = [d for path in corpus.train for d in read(directory / path, notes=notes)]
    dev = read(directory / corpus.dev, notes=notes) if corpus.dev else None
    if corpus.test:
        return documents, dev, read(directory / corpus.test, notes=notes)
    test = [document for document in documents if assign_split(document.text) == "gate"]
    return [document for document in documents if assign_split(document.text) != "gate"], dev, test


if __name__ == "__main__":
    typer.run(main)
