import re
from html.parser import HTMLParser
from itertools import combinations, permutations

import pytest

from pa_model import Document, Entity, Relation
from pa_model.document import Triple
from pa_model.visualization import render_attention, render_document, render_page
from pa_model.visualization.layout import MAX_RELATIONS_PER_ROW, compute_layout
from pa_model.visualization.typesetting import LINE_WIDTH, NARROW_LINE_WIDTH


class ParsedHtml(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def make_document(word_count, pairs):
    entities = [
        Entity(start=4 * index, end=4 * index + 3, label="THING") for index in range(word_count)
    ]
    relations = [Relation(head=head, tail=tail, label="works_for") for head, tail in pairs]
    return Document(text="abc " * word_count, entities=entities, relations=relations)


def test_users_text_stays_text():
    markup = '"><script>x</script><img src=x>'
    document = Document(
        id=markup,
        text=markup,
        entities=[Entity(start=0, end=len(markup), label=markup)],
        relations=[Relation(head=0, tail=0, label=markup)],
        unplaced=[Triple(head=markup, tail=markup, label=markup)],
    )
    attention = render_attention(document, document.relations[0], document.entities)
    fragments = render_document(document), document._repr_html_(), attention
    for html in (render_page([document]), *fragments):
        page = ParsedHtml(html)
        assert not page.tags & {"script", "img"}
        assert markup in page.text


def test_twenty_relations_have_distinct_endpoints_and_captions():
    (row,) = compute_layout(make_document(5, permutations(range(5), 2))).rows
    endpoints = sorted(endpoint.x for path in row.paths for endpoint in path.endpoints)
    assert len(row.paths) == 20
    assert min(right - left for left, right in combinations(endpoints, 2)) > 8
    for one, other in combinations(row.paths, 2):
        assert one.top != other.top or one.right < other.left or other.right < one.left


def test_a_long_text_wraps_and_relations_between_lines_name_their_other_end():
    document = make_document(100, [(0, 99)])
    rows = compute_layout(document).rows
    assert "".join(run.text for row in rows for run in row.runs) == document.text
    assert max(row.width for row in rows) <= LINE_WIDTH
    captions = [path.caption for row in rows for path in row.paths]
    assert captions == ["works_for → abc", "works_for ← abc"]


def test_a_nested_entity_is_stacked_above_the_outer_one():
    entities = [Entity(start=0, end=4, label="LOC"), Entity(start=0, end=9, label="ORG")]
    outer, inner = compute_layout(Document(text="Oslo Bank", entities=entities)).rows[0].boxes
    assert (outer.caption, inner.caption) == ("ORG", "LOC")
    assert inner.top > outer.top
    assert outer.center < inner.left < inner.right < outer.right


def test_relations_past_the_limit_are_listed_instead():
    document = make_document(72, [(0, tail) for tail in range(72)])
    assert max(len(row.paths) for row in compute_layout(document).rows) == MAX_RELATIONS_PER_ROW
    assert "72 relations, not all drawn" in render_document(document)


def test_the_narrow_layout_fits_long_words_and_captions():
    text = f"{'Ada ' * 20}{'x' * 100} Bo"
    entities = [Entity(start=0, end=79, label="P" * 40), Entity(start=181, end=183, label="P")]
    relations = [Relation(head=0, tail=1, label="r" * 80)]
    document = Document(text=text, entities=entities, relations=relations)
    assert compute_layout(document, NARROW_LINE_WIDTH).width <= NARROW_LINE_WIDTH


def test_only_marked_items_are_drawn_as_errors():
    document = make_document(3, [(0, 1), (1, 2)])
    assert "✗" not in render_document(document)
    html = render_document(document, [document.entities[0], document.relations[1]])
    assert html.count('class="entity marked"') == 1
    assert re.findall(r'"relation marked"[^>]*data-relation="(\d)"', html) == ["1"]
    assert html.count("✗ works_for") == 2  # In the drawing and in the table.


def test_attention_is_scaled_to_its_maximum_and_marks_the_endpoints():
    document = make_document(3, [(2, 0)])
    weights = zip(document.entities, [0.1, 0.4, 0.2], strict=True)
    words = [entity.model_copy(update={"score": weight}) for entity, weight in weights]
    html = render_attention(document, document.relations[0], words)
    shades = re.findall(r'class="word (\w*)" style="--weight:([\d.]+)%', html)
    assert shades == [("tail", "25.0"), ("", "100.0"), ("head", "50.0")]
    assert "abc abc abc" in ParsedHtml(html).text and "0.40" in ParsedHtml(html).text
    assert "no attention weights" in render_attention(document, document.relations[0], [])


def list_visual_order(document):
    """Return the entity labels as the rendered page has them, from left to right."""
    wide_drawing = render_document(document).partition('<div class="narrow">')[0]
    captions = re.findall(r'<text x="([\d.]+)" y="[-\d.]+">(\d)</text>', wide_drawing)
    return "".join(label for _, label in sorted(captions, key=lambda caption: float(caption[0])))


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("أخبار\nAda met Bo", ["Ada", "Bo"], "01"),
        ("قال Ada met Bo أمس", ["قال", "Ada", "Bo", "أمس"], "3120"),
        ("News\nسمير قابل ليلى", ["سمير", "ليلى"], "10"),
        ("Ada said سمير قابل ليلى, then Bo", ["Ada", "سمير", "ليلى", "Bo"], "0213"),
        ("قال Oslo Bank 2020 أمس", ["Oslo Bank", "Bank", "2020"], "012"),
    ],
)
def test_each_paragraph_and_embedded_phrase_has_its_own_direction(text, names, expected):
    entities = [
        Entity(start=text.index(name), end=text.index(name) + len(name), label=str(index))
        for index, name in enumerate(names)
    ]
    assert list_visual_order(Document(text=text, entities=entities)) == expected
