"""CPU time and peak memory of `arcloop graph`, on generated predictions.

Run as `python -m benchmarks.graph`. The names have a long tail, and most facts are distinct.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.reading import measure_command
from pa_model.graph import GRAPH_FORMATS

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_GIVEN_NAMES = ("Ada", "Tomas", "Priya", "Omar", "Ysolde", "Wei", "Ingrid", "Kofi")
_COMPANY_SUFFIXES = (" Systems", " Holdings Inc.", " Bank", "")
_SENTENCE_PARTS = (" said on Monday that the board of ", " had approved a new plant near ", ".")
_RELATIONS = ((0, "Work_For", 1), (1, "OrgBased_In", 2), (0, "Live_In", 2))
MENTIONS_PER_NAME = 10


def build_word(number: int) -> str:
    digits = (number // len(_SYLLABLES) ** power % len(_SYLLABLES) for power in range(3))
    return "".join(_SYLLABLES[digit] for digit in digits).title()


def build_record(rng: random.Random, name_count: int, sentence_count: int) -> dict[str, Any]:
    """Return a prediction with three entities and one relation in each sentence."""
    text = ""
    entities: list[dict[str, Any]] = []
    relations = []
    for _ in range(sentence_count):
        person, company, place = (int(name_count * rng.random() ** 3) for _ in range(3))
        given_name = f"{_GIVEN_NAMES[person % len(_GIVEN_NAMES)]} " * (rng.random() < 0.7)
        suffix = _COMPANY_SUFFIXES[company % len(_COMPANY_SUFFIXES)] * (rng.random() < 0.7)
        names = given_name + build_word(person), build_word(company) + suffix, build_word(place)
        head, relation, tail = rng.choice(_RELATIONS)
        indices = {"head": len(entities) + head, "tail": len(entities) + tail}
        relations.append({**indices, "label": relation, "score": rng.random()})
        text += " " if text else ""
        for name, label, part in zip(names, ("Peop", "Org", "Loc"), _SENTENCE_PARTS, strict=True):
            span = {"start": len(text), "end": len(text) + len(name)}
            entities.append({**span, "label": label, "text": name, "score": rng.random()})
            text += name + part
    return {"text": text, "entities": entities, "relations": relations, "uncertainty": 0.1}


def write_predictions(path: Path, mention_count: int, sentence_count: int) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(mention_count // sentence_count):
            record = build_record(rng, mention_count // MENTIONS_PER_NAME, sentence_count)
            file.write(json.dumps({"id": number, **record}) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mentions", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--sentences", type=int, default=10, help="In each document.")
    parser.add_argument("--to", choices=GRAPH_FORMATS, nargs="+", default=["csv"])
    arguments = parser.parse_args()
    arcloop = Path(sys.executable).with_name("arcloop")
    print("| Relation mentions | Output | CPU, s | Peak memory, MB |\n|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "predictions.jsonl")
        for count in arguments.mentions:
            write_predictions(source, count, arguments.sentences)
            for format in arguments.to:
                output = source.with_suffix(f".{format}")
                usage = measure_command(arcloop, "graph", source, "-o", output)
                row = f"{count:,} | {format} | {usage.cpu_seconds:.1f} | {usage.peak_megabytes:.0f}"
                print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
