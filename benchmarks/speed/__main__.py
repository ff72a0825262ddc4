"""python -m benchmarks.speed SENTENCES MODEL [OTHER_MODEL ...] [--peer NAME=COMMAND]"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.speed import baselines
from benchmarks.speed.interfaces import (
    Interface,
    get_local_interfaces,
    run_in_subprocess,
    serve_interfaces,
    time_python_api,
)
from benchmarks.speed.measurement import measure_cost
from pa_model.formats import read
from pa_model.models.manifest import read_manifest

DOCUMENT_WORDS = (10_000, 100_000)
ROWS_SENTENCES = 1000
"""Decoding every position is slow, so a `rows` model is timed on this many."""


def main(
    sentences: Annotated[Path, typer.Argument(help="Sentences, in any format.")],
    models: Annotated[
        list[Path], typer.Argument(help="The first is timed everywhere, the others in Python.")
    ],
    peer: Annotated[list[str] | None, typer.Option(help="NAME=COMMAND, to time it too.")] = None,
) -> None:
    """Prints two tables: interfaces by inputs, and sentences a second."""
    texts = [document.text for document in read(sentences)]
    words = " ".join(texts).split()
    inputs = {"One sentence": texts[:1], f"{len(texts):,} sentences": texts}
    inputs |= {f"{size:,} words": [" ".join(words[:size])] for size in DOCUMENT_WORDS}

    _print_row("Seconds (peak MB)", *inputs)
    _print_row("---", *["--:"] * len(inputs))
    _print_timings(get_local_interfaces(models[0]), inputs)
    with serve_interfaces(models[0]) as interfaces:
        _print_timings(interfaces, inputs)

    typer.echo(f"\n`import torch` takes {baselines.time_torch_import():.2f} s.\n")
    _print_row("System", "Sentences a second")
    _print_row("---", "--:")
    _print_rate("Bare encoder", partial(run_in_subprocess, baselines.time_bare_encoder), texts)
    for model in models:
        config = read_manifest(model).config
        sample = texts[:ROWS_SENTENCES] if config.decoder == "rows" else texts
        _print_rate(
            f"`{config.preset}`", partial(run_in_subprocess, time_python_api, model, None), sample
        )
        if config.decoder == "rows":
            unpruned = partial(run_in_subprocess, baselines.time_unpruned_rows, model)
            _print_rate(f"`{config.preset}`, every position", unpruned, sample)
    for given in peer or []:
        name, _, command = given.partition("=")
        _print_rate(name, partial(baselines.time_peer, command), texts)


def _print_timings(interfaces: dict[str, Interface], inputs: dict[str, list[str]]) -> None:
    for name, interface in interfaces.items():
        costs = [measure_cost(partial(interface, texts)) for texts in inputs.values()]
        _print_row(name, *(f"{cost.seconds:.3g} ({cost.megabytes:.0f})" for cost in costs))


def _print_rate(name: str, interface: Interface, texts: list[str]) -> None:
    _print_row(name, f"{len(texts) / interface(texts):.1f}")


def _print_row(*cells: str) -> None:
    typer.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    typer.run(main)
