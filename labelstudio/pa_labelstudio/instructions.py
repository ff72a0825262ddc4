"""The instructions that annotators read in the projects that arcloop creates."""

from html import escape

from pa_labelstudio.labeling_config import PLACEHOLDER_ENTITY_LABELS, parse_label_set
from pa_model.labels import LabelSet, RelationLabel

# Label Studio's styles remove the margins of paragraphs and the bullets of lists.
_STEPS = """\
<p>Mark every entity with a span, and every relation between two spans with an arc. Correct or \
delete the suggestions that are wrong, add what is missing, and press <b>Submit</b>.</p>
<br>
<p>• <b>Draw a span:</b> click a label, then drag over the words.</p>
<p>• <b>Change a span's label:</b> click the span, then the right label. \
<b>Backspace</b> deletes the selected span.</p>
<p>• <b>Draw an arc:</b> click its head, press <b>Alt+R</b>, and click its tail.</p>
<p>• <b>Label, reverse or delete an arc:</b> open the <b>Relations</b> tab, and hover over the arc \
there. <b>⋯</b> shows its labels. <b>A new arc has no label until you choose one.</b></p>
<p>• <b>Nothing to mark:</b> submit the empty task. <b>Not sure:</b> press <b>Skip</b>.</p>"""
_PLACEHOLDER_NOTICE = (
    "<p><b>The labels are placeholders.</b> Before anyone annotates, the project's lead replaces "
    "them under <b>Settings &gt; Labeling Interface</b>.</p>"
)
_BEFORE_FIRST_MODEL = (
    "<p>No model has been trained yet, so tasks may have few suggestions or none. Training starts "
    "after the first few tasks and runs in the background: keep working.</p>"
)
_AFTER_FIRST_MODEL = (
    "<p>A model makes the suggestions, and is retrained in the background on what you submit. It "
    "learns each mistake that you leave, so check its arcs and their directions.</p>"
)


def render_instructions(label_config: str, labels: LabelSet | None, has_model: bool) -> str:
    """Return the instructions as HTML.

    Args:
        label_config: The XML of the project's labeling config.
        labels: The project's label file, whose descriptions replace the config's hints.
        has_model: Whether the project has a trained model.
    """
    configured = parse_label_set(label_config)
    has_placeholders = set(configured.entities) == set(PLACEHOLDER_ENTITY_LABELS)
    sections = [
        _PLACEHOLDER_NOTICE if has_placeholders and labels is None else "",
        _STEPS,
        _render_descriptions(configured, labels or configured),
        _AFTER_FIRST_MODEL if has_model else _BEFORE_FIRST_MODEL,
    ]
    return "\n<br>\n".join(filter(None, sections))


def _render_descriptions(configured: LabelSet, labels: LabelSet) -> str:
    descriptions = [
        *((n, labels.entities.get(n, e).description) for n, e in configured.entities.items()),
        *(
            (n, _describe_relation(labels.relations.get(n, r)))
            for n, r in configured.relations.items()
        ),
    ]
    items = [f"<p>• <b>{escape(n)}:</b> {escape(text)}</p>" for n, text in descriptions if text]
    return "\n".join(["<p>The labels mean:</p>", *items]) if items else ""


def _describe_relation(relation: RelationLabel) -> str:
    example = (relation.template or "").replace("{head}", "HEAD").replace("{tail}", "TAIL")
    head, tail = (" or ".join(names) or "any span" for names in (relation.head, relation.tail))
    direction = f"({head} → {tail})" if relation.head or relation.tail else ""
    return " ".join(filter(None, [relation.description, example, direction]))
