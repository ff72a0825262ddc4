"""The offsets of `<HyperText>` and `<Paragraphs>`, in Label Studio's editor in Chromium."""

import json

import pytest
from playwright.sync_api import expect
from support.editor import Editor, open_browser_page
from support.markup import MARKUP_PROJECTS, MENTIONS, annotate_mentions

from pa_labelstudio.labeling_config import parse_config
from pa_model.formats import Notes, read

pytestmark = pytest.mark.slow

# The boxes of the first and the last character, relative to the frame.
_GET_BOXES_SCRIPT = """(root, mention) => {
    const walker = root.ownerDocument.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    const match = nodes.map(node => node.data).join("").match(mention.replace(" ", "\\\\s+"));
    return [match.index, match.index + match[0].length - 1].map(offset => {
        const node = nodes.find(node => offset < node.length || (offset -= node.length, false));
        const range = root.ownerDocument.createRange();
        range.setStart(node, offset);
        range.setEnd(node, offset + 1);
        return range.getBoundingClientRect().toJSON();
    });
}"""


@pytest.fixture(scope="module")
def editor(label_studio):
    with open_browser_page() as page:
        page.set_viewport_size({"width": 1600, "height": 1000})
        yield Editor(page, label_studio.url, label_studio.login)


def get_root(page, name):
    if name == "iframe":
        return page.frame_locator(".lsf-htx-richtext").locator("body")
    return page.locator(".lsf-htx-richtext" if name == "inline" else ".lsf-paragraphs")


def draw_span(page, name, mention):
    page.locator(".lsf-label", has_text="ORG").first.click()
    first, last = get_root(page, name).evaluate(_GET_BOXES_SCRIPT, mention)
    frame = {"x": 0, "y": 0}
    if name == "iframe":
        frame = page.locator(".lsf-htx-richtext").bounding_box()
    page.mouse.move(frame["x"] + first["left"] + 1, frame["y"] + first["y"] + first["height"] / 2)
    page.mouse.down()
    y = frame["y"] + last["y"] + last["height"] / 2
    page.mouse.move(frame["x"] + last["right"] - 1, y, steps=4)
    page.mouse.up()
    page.keyboard.press("u")


@pytest.mark.parametrize("name", MARKUP_PROJECTS)
def test_predicted_and_drawn_spans_have_the_same_offsets(name, editor, create_project, tmp_path):
    xml, value = MARKUP_PROJECTS[name]
    client, config, page = create_project(xml), parse_config(xml), editor.page
    client.import_tasks([{"data": {"page": value}}] * 2)
    predicted_task, empty_task = client.iterate_tasks()
    content = client.read_content(predicted_task, config)
    expected = annotate_mentions(content.text)
    result = config.build_result(expected, content)
    prediction = {"task": predicted_task["id"], "result": result, "model_version": "1"}
    assert client.import_predictions([prediction]) == 1
    client.update_project(model_version="1")
    task_url = f"{editor.url}/projects/{client.project_id}/data?task="

    page.goto(task_url + str(predicted_task["id"]))
    spans = get_root(page, name).locator(".htx-highlight")
    spans.first.wait_for()
    assert " ".join("|".join(spans.all_text_contents()).split()) == "|".join(MENTIONS).replace(
        "Talmo Works", "Talmo Works" if name == "paragraphs" else "Tal|mo| Works"
    )
    expect(editor.relations).to_have_text(["owns"])
    accepted = editor.submit_annotation()["result"]

    page.goto(task_url + str(empty_task["id"]))
    get_root(page, name).get_by_text("Eldwick").wait_for()
    for mention in MENTIONS:
        draw_span(page, name, mention)
    drawn = editor.submit_annotation()["result"]

    notes = Notes()
    assert config.parse_result(content, accepted, notes, "task") == expected
    assert config.parse_result(content, drawn, notes, "task").entities == expected.entities
    for drawn_item, built_item in zip(drawn, result, strict=False):
        assert drawn_item["value"] | {"text": ""} == built_item["value"] | {"text": ""}
    (tmp_path / "export.json").write_text(json.dumps(list(client.iterate_tasks())))
    exported = read(tmp_path / "export.json", notes=notes)
    assert [(d.text, d.entities) for d in exported] == [(content.text, expected.entities)] * 2
    assert not notes, notes.summary()
