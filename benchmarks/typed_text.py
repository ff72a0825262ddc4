"""Scores a model on a tokenized corpus as people would type it. See docs/benchmarks.md.

python -m benchmarks.typed_text MODEL CORPORA/conll04/test.json
"""

import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import typer

from pa_model import Document, Entity, Extractor, Relation, read
from pa_model.evaluation import count_matches, sum_counts

SENTENCES_PER_PARAGRAPH = 6
PARAGRAPHS_PER_DOCUMENT = 12
_SPACE_BEFORE_PUNCTUATION = r" (?=[.,:;!?%)](?!\S)|(?:'s|n't)\b)"
_SPACE_AFTER_OPENER = r"(?<=[$(]) "


def main(model: Path, corpus: Path) -> None:
    """Print the strict relation F1 on each form of the text, in percent."""
    tokenized = read(corpus)
    typed = list(map(remove_token_spaces, tokenized))
    forms = {
        "tokenized": tokenized,
        "typed": typed,
        "paragraphs": join_documents(typed, SENTENCES_PER_PARAGRAPH, " "),
        "documents": join_documents(typed, PARAGRAPHS_PER_DOCUMENT, "\n\n"),
        "lower_case": [d.model_copy(update={"text": d.text.lower()}) for d in typed],
    }
    extractor = Extractor.load(model)
    scores = {}
    for name, gold in forms.items():
        predicted = extractor.extract(document.text for document in gold)
        scores[name] = compute_f1(gold, predicted)
        scores[f"{name}_without_final_periods"] = compute_f1(
            *([trim_final_periods(d) for d in documents] for documents in (gold, predicted))
        )
    typer.echo(json.dumps(scores))


def compute_f1(gold: Sequence[Document], predicted: Sequence[Document]) -> float:
    return round(100 * sum_counts(count_matches(gold, predicted)).relations.f1, 1)


def remove_token_spaces(document: Document) -> Document:
    pattern = f"{_SPACE_BEFORE_PUNCTUATION}|{_SPACE_AFTER_OPENER}"
    removed = [match.start() for match in re.finditer(pattern, document.text)]
    entities = [
        entity.model_copy(
            update={
                "start": entity.start - bisect_left(removed, entity.start),
                "end": entity.end - bisect_left(removed, entity.end),
            }
        )
        for entity in document.entities
    ]
    text = re.sub(pattern, "", document.text)
    return Document(text=text, entities=entities, relations=document.relations)


def join_documents(documents: Sequence[Document], count: int, separator: str) -> list[Document]:
    joined = []
    for group in batched(documents, count, strict=False):
        text_offset, entities, relations = 0, list[Entity](), list[Relation]()
        for document in group:
            offset = len(entities)
            relations += [
                Relation(head=r.head + offset, tail=r.tail + offset, label=r.label)
                for r in document.relations
            ]
            entities += [
                Entity(start=e.start + text_offset, end=e.end + text_offset, label=e.label)
                for e in document.entities
            ]
            text_offset += len(document.text) + len(separator)
        text = separator.join(document.text for document in group)
        joined.append(Document(text=text, entities=entities, relations=relations))
    return joined


def trim_final_periods(document: Document) -> Document:
    """Return the document without a period at the end of any entity."""
    entities = []
    for entity in document.entities:
        mention = document.text[entity.start : entity.end]
        end = entity.start + len(mention.rstrip(" .") or mention)
        entities.append(entity.model_copy(update={"end": end}))
    return document.model_copy(update={"entities": entities})


if __name__ == "__main__":
    typer.run(main)
