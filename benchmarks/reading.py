"""Time and memory to read Label Studio exports of growing size, and the command's start-up time.

Run as `python -m benchmarks.reading`. The exports are generated, with the fields of a real one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from pa_model.document import Document, Entity, Relation
from pa_model.formats.label_studio import build_result

TASK_COUNTS = (10_000, 100_000)
STARTUP_RUN_COUNT = 7
_READ_PROGRAM = "import sys, pa_model; assert len(pa_model.read(sys.argv[1])) == int(sys.argv[2])"
_TIMESTAMP = "2026-03-01T10:00:00.000000Z"


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure_command(*command: object) -> ResourceUsage:
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return ResourceUsage(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6
    )


def build_exported_task(number: int) -> dict[str, Any]:
    names = [f"{stem}{number:06}" for stem in ("Norvex", "Talmo", "Brill", "Quenby")]
    text = "{} said on Monday that it had bought {}, which supplies {} and {}.".format(*names)
    starts = [text.index(name) for name in names]
    document = Document(
        text=text,
        entities=[
            Entity(start=start, end=start + len(name), label="ORG")
            for start, name in zip(starts, names, strict=True)
        ],
        relations=[
            Relation(head=head, tail=tail, label=label)
            for head, tail, label in ((0, 1, "owns"), (1, 2, "supplies"), (1, 3, "supplies"))
        ],
    )
    common_fields = {
        "id": number,
        "created_at": _TIMESTAMP,
        "updated_at": _TIMESTAMP,
        "project": 1,
        "updated_by": 1,
    }
    annotation = {
        **common_fields,
        "result": build_result(document),
        "completed_by": 1,
        "was_cancelled": False,
        "ground_truth": False,
        "lead_time": 12.5,
        "parent_prediction": None,
    }
    lists = {"annotations": [annotation], "drafts": [], "predictions": []}
    return {**common_fields, **lists, "data": {"text": text}, "meta": {}}


def write_export(path: Path, task_count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number in range(task_count):
            file.write(("," if number else "[") + json.dumps(build_exported_task(number)))
        file.write("]")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        export = Path(directory, "export.json")
        print("| Tasks | File, MB | CPU, s | Peak memory, MB |\n|--:|--:|--:|--:|")
        for task_count in TASK_COUNTS:
            write_export(export, task_count)
            usage = measure_command(sys.executable, "-c", _READ_PROGRAM, export, task_count)
            size = export.stat().st_size / 1e6
            row = f"{task_count:,} | {size:.0f} | {usage.cpu_seconds:.1f}"
            print(f"| {row} | {usage.peak_megabytes:.0f} |")

        write_export(export, 10)
        arcloop = Path(sys.executable).with_name("arcloop")
        print("\n| Command | Median wall time, s | Median CPU, s |\n|---|--:|--:|")
        for arguments in (["--help"], ["convert", str(export)]):
            usages = [measure_command(arcloop, *arguments) for _ in range(STARTUP_RUN_COUNT)]
            wall, cpu, _ = map(median, zip(*usages, strict=True))
            print(f"| `arcloop {arguments[0]}` | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
