"""Scores a model on a corpus as text, and typeset as a PDF. See docs/benchmarks.md.

python -m benchmarks.pdf MODEL CORPORA/conll04/test.json
"""

import json
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
import typst

from benchmarks.typed_text import SENTENCES_PER_PARAGRAPH, join_documents, remove_token_spaces
from pa_model import Document, Extractor, read
from pa_model.formats import Notes
from pa_model.provenance import locate_offset

_TEMPLATE = """
#set page(columns: %d, header: [Newswire #h(1fr) Test set], numbering: "1")
#set par(justify: true)
#set text(hyphenate: true)
#for paragraph in json(bytes(sys.inputs.paragraphs)) { par(paragraph) }
"""


def main(model: Path, corpus: Path) -> None:
    """Print the relation F1 in percent. Both entities must have the gold string and label."""
    sentences = list(map(remove_token_spaces, read(corpus)))
    extractor = Extractor.load(model)
    for sentence_count, column_count in ((1, 1), (SENTENCES_PER_PARAGRAPH, 2)):
        gold = join_documents(sentences, sentence_count, " ")
        paragraphs = [document.text for document in gold]
        with TemporaryDirectory() as directory:
            path = Path(directory, "corpus.pdf")
            path.write_bytes(typeset_paragraphs(paragraphs, column_count))
            start_time = time.process_time()
            (extracted,) = read(path, notes=Notes())
        result = {
            "sentences_per_paragraph": sentence_count,
            "columns": column_count,
            "pages": locate_offset(extracted, len(extracted.text) - 1).page,
            "reading_cpu_seconds": round(time.process_time() - start_time, 2),
            "text_f1": compute_string_f1(gold, extractor.extract(paragraphs)),
            "pdf_f1": compute_string_f1(gold, extractor.extract([extracted])),
        }
        typer.echo(json.dumps(result))


def typeset_paragraphs(paragraphs: list[str], column_count: int) -> bytes:
    """Return a justified and hyphenated PDF with a running header and page numbers."""
    source = (_TEMPLATE % column_count).encode()
    inputs = {"paragraphs": json.dumps(paragraphs)}
    return typst.compile(source, sys_inputs=inputs, ignore_system_fonts=True)


def compute_string_f1(gold: Iterable[Document], predicted: Iterable[Document]) -> float:
    """Compare strings, since a PDF has other offsets. A misread name is then an error."""
    expected, actual = _count_relations(gold), _count_relations(predicted)
    return round(200 * (expected & actual).total() / (expected.total() + actual.total()), 1)


def _count_relations(documents: Iterable[Document]) -> Counter[object]:
    counts: Counter[object] = Counter()
    for document in documents:
        entities = [(document.text[e.start : e.end], e.label) for e in document.entities]
        counts.update((entities[r.head], r.label, entities[r.tail]) for r in document.relations)
    return counts


if __name__ == "__main__":
    typer.run(main)
