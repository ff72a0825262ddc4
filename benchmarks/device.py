"""Measures training and prediction on the default device, and checks parity with the CPU.

python -m benchmarks.device CORPORA --preset base

It needs only `pa_model`, so it runs on a GPU image without Ray or MLflow.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import torch
import typer

from benchmarks.speed.baselines import prepare_bare_encoder
from pa_model import Extractor, TrainConfig, train
from pa_model.config import BILSTM, resolve_config
from pa_model.evaluation import evaluate
from pa_model.formats import Notes, read
from pa_model.inference.runtime import create_runtime

REPETITIONS = 3


def main(
    corpora: Annotated[Path, typer.Argument(help="The directory with conll04/ and nyt24/.")],
    preset: str = "base",
    encoder: Annotated[str | None, typer.Option(help="A local copy of the encoder.")] = None,
    seed: int = 0,
) -> None:
    """Print one JSON object. F1 is strict relation F1 on CoNLL04's test set, in percent."""
    documents, dev, test = (read(corpora / f"conll04/{n}.json") for n in ("train", "dev", "test"))
    texts = [document.text for document in read(corpora / "nyt24/test.json", notes=Notes())]
    settings = {"preset": preset, "encoder": encoder, "seed": seed}
    config = resolve_config(TrainConfig.model_validate(settings), documents)
    device = create_runtime().device

    start = time.perf_counter()
    extractor = train(documents, dev, config)
    training_seconds = time.perf_counter() - start
    with TemporaryDirectory() as directory:
        extractor.save(directory)
        on_device, on_cpu = (Extractor.load(directory, name) for name in (device, "cpu"))
    predicted, cpu_predicted = on_device.extract(test), on_cpu.extract(test)
    result = {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
        "preset": preset,
        "training_seconds": training_seconds,
        "f1": 100 * evaluate(test, predicted).overall["strict"].relations.f1,
        "cpu_f1": 100 * evaluate(test, cpu_predicted).overall["strict"].relations.f1,
        "agreement_f1": 100 * evaluate(cpu_predicted, predicted).overall["strict"].relations.f1,
        "sentences_per_second": len(texts) / _measure_seconds(lambda: on_device.extract(texts)),
    }
    if config.encoder != BILSTM:
        run_encoder = prepare_bare_encoder(config.encoder, texts, device.type)
        result["bare_encoder_sentences_per_second"] = len(texts) / _measure_seconds(run_encoder)
    typer.echo(
        json.dumps({k: round(v, 1) if isinstance(v, float) else v for k, v in result.items()})
    )


def _measure_seconds(function: Callable[[], object]) -> float:
    """Return the median duration after one warmup call."""
    durations = []
    for _ in range(REPETITIONS + 1):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return median(durations[1:])


if __name__ == "__main__":
    typer.run(main)
