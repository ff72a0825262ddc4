"""Renders a model card in Markdown. It has counts of the training data, and none of its text."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pa_model import __version__
from pa_model.escaping import escape_control_characters
from pa_model.models.manifest import Manifest, TeacherManifest
from pa_model.models.storage import MODEL_CARD_MARKER
from pa_platform.export.run_record import RunRecord

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_SCORE_NAMES = ("precision", "recall", "f1")
_USAGE = """\
## Use

With arcloop installed, in this directory:

```sh
arcloop predict . documents.txt
```

```python
from pa_model import Extractor

(document,) = Extractor.load(".").extract(["A text to extract from."])
print(document.entities, document.relations)
```"""


def render_model_card(name: str, manifest: Manifest | TeacherManifest, record: RunRecord) -> str:
    """Return the card of the model `name`."""
    if isinstance(manifest, TeacherManifest):
        sections = _describe_teacher(manifest)
    else:
        sections = [
            *_describe_labels(manifest, record),
            *_describe_data(manifest, record),
            *_describe_scores(record.scores),
            "## Settings",
            _render_table(("Setting", "Value"), _list_settings(manifest)),
        ]
    dated = f" Its MLflow run started on {record.start_date}." if record.start_date else ""
    summary = f"An entity and relation extractor, exported by arcloop {__version__}.{dated}"
    title = f"# {_escape_markdown(name)}"
    return "\n\n".join([title, summary, _USAGE, *sections, MODEL_CARD_MARKER]) + "\n"


def _describe_teacher(manifest: TeacherManifest) -> list[str]:
    labels = manifest.labels
    rows = [(name, "entity", label.description) for name, label in labels.entities.items()]
    rows += [(name, "relation", label.description) for name, label in labels.relations.items()]
    return [
        "## Labels",
        "This is a teacher. It has no trained weights of its own, and predicts from these labels.",
        _render_table(("Label", "Kind", "Description"), rows),
    ]


def _describe_labels(manifest: Manifest, record: RunRecord) -> list[str]:
    documents = record.training_documents
    signatures: dict[str, list[str]] = defaultdict(list)
    for head, label, tail in manifest.labels.signatures:
        signatures[label].append(f"{head} → {tail}")
    entity_counts = Counter(e.label for document in documents for e in document.entities)
    relation_counts = Counter(r.label for document in documents for r in document.relations)
    rows = [(label, "entity", "", entity_counts[label]) for label in manifest.entity_labels]
    rows += [
        (label, "relation", ", ".join(signatures[label]), relation_counts[label])
        for label in manifest.relation_labels
    ]
    columns = ("Label", "Kind", "Head → tail", "Annotations")[: 4 if documents else 3]
    return ["## Labels", _render_table(columns, (row[: len(columns)] for row in rows))]


def _describe_data(manifest: Manifest, record: RunRecord) -> list[str]:
    documents = record.training_documents
    rows = [("Distinct texts seen, with validation and warm starts", len(manifest.trained_on))]
    if documents:
        rows[:0] = [
            ("Annotated documents given to the training", len(documents)),
            ("Words", sum(len(document.text.split()) for document in documents)),
            ("Entities", sum(len(document.entities) for document in documents)),
            ("Relations", sum(len(document.relations) for document in documents)),
        ]
    return ["## Training data", _render_table(("Item", "Count"), rows)]


def _describe_scores(scores: Mapping[str, Any]) -> list[str]:
    if not scores:
        return [
            "## Evaluation",
            "No scores are recorded. `arcloop evaluate . GOLD` scores the model on annotated data.",
        ]
    rows = [(f"All {kind}", counts) for kind, counts in scores["strict"].items()]
    for kind, table in (("Entity", "entities_by_label"), ("Relation", "relations_by_label")):
        rows += [(f"{kind} {label}", counts) for label, counts in scores[table].items()]
    cells = ((name, *(f"{100 * counts[key]:.1f}" for key in _SCORE_NAMES)) for name, counts in rows)
    return [
        "## Evaluation",
        f"Strict scores in percent, on {scores['documents']:,} validation documents. The training "
        "used them to select and calibrate the model, so scores on new text may be lower.",
        _render_table(("Item", "Precision", "Recall", "F1"), cells),
    ]


def _list_settings(manifest: Manifest) -> list[tuple[str, str]]:
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in manifest.config.model_dump(mode="json").items()
    ]


def _render_table(columns: Sequence[str], rows: Iterable[Sequence[str | int | None]]) -> str:
    lines = [
        [f"{cell:,}" if isinstance(cell, int) else _escape_markdown(cell or "") for cell in row]
        for row in (columns, ["---"] * len(columns), *rows)
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_control_characters(text))
