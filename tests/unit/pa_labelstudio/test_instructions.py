from support.fake_label_studio import make_connection

from pa_labelstudio.instructions import render_instructions
from pa_labelstudio.labeling_config import PLACEHOLDER_ENTITY_LABELS, build_config
from pa_model.labels import LabelSet


def get_instructions(loop, version):
    loop.backend.version = version
    loop.advance(61)
    return loop.client.project.expert_instruction


def test_the_instructions_follow_the_project_until_a_user_edits_them(loop):
    loop.project.save_connection(make_connection(is_embedded=True, secret="secret"))
    label_config = loop.client.project.label_config
    loop.client.update_project(label_config=build_config(PLACEHOLDER_ENTITY_LABELS, []))
    first = get_instructions(loop, "news/0")
    assert all(text in first for text in ("placeholders", "Alt+R", "No model has been trained"))

    loop.client.update_project(label_config=label_config)
    loop.restart()
    second = get_instructions(loop, "news/1")
    assert "placeholders" not in second and "retrained in the background" in second

    for own_text in ("Our guidelines", ""):
        loop.client.update_project(expert_instruction=own_text)
        assert get_instructions(loop, "news/0") == own_text


def test_a_project_that_arcloop_did_not_create_gets_no_instructions(loop):
    assert get_instructions(loop, "news/1") is None


def test_descriptions_are_listed_as_text_for_the_configs_labels():
    labels = LabelSet(
        entities={"ORG": "a <b>company", "GONE": "removed"},
        relations={"owns": {"head": "ORG", "tail": "ORG", "template": "{head} owns {tail}."}},
    )
    text = render_instructions(build_config(["ORG"], [["owns"]]), labels, has_model=True)
    assert "a &lt;b&gt;company" in text and "HEAD owns TAIL. (ORG → ORG)" in text
    assert "GONE" not in text
