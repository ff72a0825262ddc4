"""Each way to call a model, as a function from texts to the seconds that they take."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.speed.measurement import measure_seconds
from pa_labelstudio.labeling_config import build_config
from pa_platform.servers import find_free_port

ARCLOOP = str(Path(sys.executable).with_name("arcloop"))
REQUEST_SIZE = 32

Interface = Callable[[list[str]], float]


def get_local_interfaces(model: Path) -> dict[str, Interface]:
    return {
        "Python": partial(run_in_subprocess, time_python_api, model, None),
        f"Python, {REQUEST_SIZE} a call": partial(
            run_in_subprocess, time_python_api, model, REQUEST_SIZE
        ),
        "CLI": partial(_time_cli, model, []),
        "CLI, one Ray worker": partial(_time_cli, model, ["--workers", "1"]),
    }


@contextmanager
def serve_interfaces(model: Path) -> Iterator[dict[str, Interface]]:
    port = find_free_port()
    command = [ARCLOOP, "serve", str(model), "--port", str(port)]
    with (
        TemporaryDirectory() as home,
        subprocess.Popen(command, env=_make_environment(home), stdout=subprocess.PIPE) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as http,
    ):
        try:
            if not (server.stdout and server.stdout.readline()):
                raise SystemExit("`arcloop serve` stopped")
            labels = http.get("/v1/model").json()
            config = build_config(labels["entity_labels"], [labels["relation_labels"]])

            def post_documents(texts: list[str]) -> None:
                body = {"documents": [{"text": text} for text in texts]}
                http.post("/v1/extract", json=body).raise_for_status().json()

            def post_tasks(texts: list[str]) -> None:
                body = {"tasks": [{"data": {"text": t}} for t in texts], "label_config": config}
                http.post("/label-studio/predict", json=body).raise_for_status().json()

            yield {
                "HTTP": partial(_time_calls, post_documents, REQUEST_SIZE),
                "Label Studio backend": partial(_time_calls, post_tasks, REQUEST_SIZE),
            }
        finally:
            server.send_signal(signal.SIGINT)


def run_in_subprocess(function: Callable[..., float], *arguments: object) -> float:
    """Runs in a new process, so that no measure inherits another's caches or memory."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def time_python_api(model: Path, size: int | None, texts: list[str]) -> float:
    from pa_model import Extractor

    return _time_calls(Extractor.load(model).extract, size or len(texts), texts)


def _time_calls(call: Callable[[list[str]], object], size: int, texts: list[str]) -> float:
    call(["A first call warms the model up."])
    return measure_seconds(lambda: [call(texts[i : i + size]) for i in range(0, len(texts), size)])


def _time_cli(model: Path, options: list[str], texts: list[str]) -> float:
    with TemporaryDirectory() as home:
        source = Path(home, "texts.jsonl")
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [ARCLOOP, "predict", str(model), str(source), *options]
        return measure_seconds(
            partial(
                subprocess.run,
                command,
                env=_make_environment(home),
                check=True,
                capture_output=True,
            )
        )


def _make_environment(home: str) -> dict[str, str]:
    return {**os.environ, "ARCLOOP_HOME": home}
