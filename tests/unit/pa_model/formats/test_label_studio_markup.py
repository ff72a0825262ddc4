"""Offsets on `<HyperText>` and `<Paragraphs>`. An integration test checks them in the editor."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.markup import DIALOGUE, HTML, HTML_TEXT, MARKUP_PROJECTS, annotate_mentions

from pa_labelstudio.labeling_config import parse_config
from pa_model import ArcloopError
from pa_model.formats.label_studio import ObjectTag, ObjectType, parse_result

HYPERTEXT = ObjectTag(ObjectType.HYPERTEXT)
PARAGRAPHS = ObjectTag(ObjectType.PARAGRAPHS, text_key="said")


def build_region(content, mention):
    start = content.text.index(mention)
    return content.build_region(start, start + len(mention))


def get_mention(content, value):
    located = content.locate_region(value, "task")
    return content.text[located["start"] : located["end"]]


def test_a_hypertext_region_has_xpaths_in_utf16_and_global_offsets_in_code_points():
    content = HYPERTEXT.parse_content(HTML)

    assert content.text == HTML_TEXT
    assert build_region(content, "Brill") == {
        "start": "/h3[1]/text()[1]",
        "startOffset": 25,
        "end": "/h3[1]/text()[1]",
        "endOffset": 30,
        "globalOffsets": {"start": 26, "end": 31},
    }


def test_a_hypertext_region_is_found_by_its_element_or_its_global_offsets():
    content = HYPERTEXT.parse_content(HTML)
    stale = build_region(content, "Quenby") | {"start": "/p[1]/span[7]/text()[1]"}
    on_element = {"start": "/p[1]/b[1]", "startOffset": 0, "end": "/p[1]/b[1]", "endOffset": 5}
    shifted = build_region(content, "Brill") | {"startOffset": 24, "endOffset": 29, "text": "Brill"}

    assert get_mention(content, stale) == "Quenby"
    assert get_mention(content, shifted) == "Brill"
    assert get_mention(content, on_element) == "Talmo"
    with pytest.raises(ArcloopError, match="Restore the HTML"):
        get_mention(content, on_element | {"start": "/div[1]"})


def test_a_paragraphs_region_counts_utf16_units_in_its_paragraph(notes):
    content = PARAGRAPHS.parse_content(DIALOGUE)
    region = {"start": "2", "end": "2", "startOffset": 4, "endOffset": 11}

    assert build_region(content, "Eldwick") == region
    shifted_text = {"type": "labels", "value": region | {"text": "ldwick ", "labels": ["ORG"]}}
    (entity,) = parse_result(content, [shifted_text], notes, "task").entities
    assert content.text[entity.start : entity.end] == "Eldwick" and not notes
    with pytest.raises(ArcloopError, match="the task has 3"):
        get_mention(content, region | {"end": "3"})


FRAGMENTS = ["Norvex", "🚚", " ", "\n ", "&amp;", "<b>", "</b>", "<p>", "<br>", "<!-- -->", "<pre>"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*FRAGMENTS, "<script>a</script>", "<i hidden>b</i>"]), max_size=12)
)
def test_every_span_makes_the_round_trip(fragments):
    dialogue = [{"said": text} for text in "".join(fragments).split("<p>")]
    for content in HYPERTEXT.parse_content("".join(fragments)), PARAGRAPHS.parse_content(dialogue):
        offsets = [index for index, character in enumerate(content.text) if not character.isspace()]
        for start, last in ((a, b) for a in offsets for b in offsets if a <= b):
            located = content.locate_region(content.build_region(start, last + 1), "task")
            assert (located["start"], located["end"]) == (start, last + 1)


@pytest.mark.parametrize("name", MARKUP_PROJECTS)
def test_an_export_is_read_without_its_config(read_content, notes, name):
    xml, value = MARKUP_PROJECTS[name]
    config = parse_config(xml)
    content = config.object_tag.parse_content(value)
    expected, data = annotate_mentions(content.text), {"title": "<i>News</i>", "page": value}
    annotation = {"result": config.build_result(expected, content)}

    unlabeled, annotated = read_content(
        [{"data": data}, {"data": data, "annotations": [annotation]}], unlabelled=True
    )

    assert annotated == expected.model_copy(update={"meta": {"title": "<i>News</i>"}})
    assert unlabeled.text == expected.text and not notes


def test_a_task_file_without_spans_is_read_by_its_fields(read_content):
    dialogue = [{"author": "Ana", "text": "One."}, {"author": "Ben", "text": "Two."}]
    tasks = [{"data": {"call": "a7", "dialogue": dialogue}}, {"data": {"html": "<p>One.<p>Two."}}]

    assert [document.text for document in read_content(tasks)] == ["One.\n\nTwo."] * 2


def test_markup_spans_on_a_url_or_in_a_text_project_are_rejected(read_content, notes):
    config = parse_config(MARKUP_PROJECTS["inline"][0])
    content = config.parse_content(HTML)
    result = config.build_result(annotate_mentions(content.text), content)
    text_config = parse_config(MARKUP_PROJECTS["inline"][0].replace("HyperText", "Text"))

    with pytest.raises(ArcloopError, match="URL"):
        read_content([{"data": {"page": "s3://a/1.html"}, "annotations": [{"result": result}]}])
    with pytest.raises(ArcloopError, match="Restore the tag"):
        text_config.parse_result(HTML, result, notes, "task")
