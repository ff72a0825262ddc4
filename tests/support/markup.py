"""Tasks for `<HyperText>` and `<Paragraphs>` whose offsets differ from those of their text."""

from pa_model import Document, Entity, Relation

HTML = """
<html><head><title>Title 📰</title><style>p { margin: 4px }</style></head>
<body>
  <h3>🚚🚚 R&amp;D&nbsp;at   Norvex<!-- note --> and Brill</h3><script>var a = "<b>";</script>
  <p>The <b>Tal<i>mo</i>
      Works</b>\r\n 🚚 &lt;sold&gt;<br>e\u0301 Quenby<span hidden>secret</span> today
  <noscript><p>Enable scripts</p></noscript>
  <table><tr><td>𠮷 Eldwick<td>Kestrel&#128666;Ilse</table>
</body></html>"""
HTML_TEXT = (
    "🚚🚚 R&D\xa0at Norvex and Brill\n\nThe Talmo Works 🚚 <sold>\ne\u0301 Quenby today\n\n"
    "𠮷 Eldwick\n\nKestrel🚚Ilse"
)
DIALOGUE = [
    {"who": "Ana", "said": "🚚🚚 R&D at   Norvex and Brill"},
    {"who": "Ben 🚚", "said": "The Talmo Works 🚚 <sold>\n\ne\u0301 Quenby today"},
    {"who": "Ana", "said": " 𠮷 Eldwick and Kestrel🚚Ilse"},
]
MENTIONS = ["R&D", "Norvex", "Brill", "Talmo Works", "Quenby", "Eldwick", "Ilse"]

_CONFIG = (
    '<View><Relations><Relation value="owns"/></Relations><{0} name="label" toName="text">'
    '<Label value="ORG"/></{0}><{1} name="text" value="$page"/></View>'
)
MARKUP_PROJECTS = {
    "iframe": (_CONFIG.format("HyperTextLabels", "HyperText"), HTML),
    "inline": (_CONFIG.format("Labels", 'HyperText inline="true"'), HTML),
    "paragraphs": (
        _CONFIG.format("ParagraphLabels", 'Paragraphs nameKey="who" textKey="said"'),
        DIALOGUE,
    ),
}
"""A labeling config and the value of the field `page`, by name."""


def annotate_mentions(text, mentions=MENTIONS):
    """Return `text` with each mention as an ORG, and a relation from the first to the last."""
    starts = map(text.index, mentions)
    return Document(
        text=text,
        entities=[
            Entity(start=start, end=start + len(mention), label="ORG")
            for start, mention in zip(starts, mentions, strict=True)
        ],
        relations=[Relation(head=0, tail=len(mentions) - 1, label="owns")],
    )
