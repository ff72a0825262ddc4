"""The baselines of the speed benchmark. Each imports torch only when it runs."""

import shlex
import subprocess
import sys
from collections.abc import Callable
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.measurement import measure_seconds
from pa_model.config import PRESETS

BARE_BATCH_SIZES = {"cpu": 16, "cuda": 512}


def prepare_bare_encoder(name: str, texts: list[str], device: str) -> Callable[[], object]:
    """Return a function that runs transformers' encoder on the tokenized and sorted `texts`.

    It computes in float32 on a CPU, and in bfloat16 on a GPU.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer

    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    model = AutoModel.from_pretrained(name, dtype=dtype).eval().to(device)
    tokenizer = AutoTokenizer.from_pretrained(name)
    ordered = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
    size = BARE_BATCH_SIZES[device]
    batches = [
        tokenizer(ordered[start : start + size], padding=True, return_tensors="pt").to(device)
        for start in range(0, len(ordered), size)
    ]

    @torch.inference_mode()
    def run_encoder(batch_count: int | None = None) -> float:
        # Reading a value waits for a GPU.
        return float(sum(model(**b).last_hidden_state[0, 0, 0] for b in batches[:batch_count]))

    run_encoder(1)
    return run_encoder


def time_bare_encoder(texts: list[str]) -> float:
    return measure_seconds(prepare_bare_encoder(PRESETS["small"].encoder, texts, "cpu"))


def time_unpruned_rows(model_directory: Path, texts: list[str]) -> float:
    """Time a `rows` model that decodes each position."""
    from pa_model.models.loading import load_model
    from pa_model.models.supervised.pruning import PruningMargins

    model = load_model(model_directory)
    model.tagger.decoder.margins = PruningMargins(inf, inf)  # type: ignore[attr-defined]
    model.extract(texts[:1])
    return measure_seconds(lambda: model.extract(texts))


def time_torch_import() -> float:
    command = [sys.executable, "-c", "import torch"]
    return measure_seconds(lambda: subprocess.run(command, check=True))


def time_peer(command: str, texts: list[str]) -> float:
    """`command` gets a file with one text on each line, and prints its texts per second last."""
    with TemporaryDirectory() as directory:
        source = Path(directory, "texts.txt")
        source.write_text("".join(f"{' '.join(text.split())}\n" for text in texts), "utf-8")
        output = subprocess.check_output([*shlex.split(command), str(source)])
    return len(texts) / float(output.split()[-1])
