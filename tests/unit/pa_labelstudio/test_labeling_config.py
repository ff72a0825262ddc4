import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.corpus import make_sentence

from pa_labelstudio.labeling_config import (
    Label,
    LabelKind,
    build_config,
    build_config_from_label_set,
    parse_config,
    parse_label_set,
    rename_config_label,
)
from pa_model import ArcloopError, Document, Entity, Relation
from pa_model.formats.notes import Notes
from pa_model.labels import LabelSet

TEXT = '<Text name="t" value="$text"/>'
LABELS = '<Labels name="l" toName="t"><Label value="ORG"/></Labels>'
ENTITY_FIRM, RELATION_SOLD = Label(LabelKind.ENTITY, "FIRM"), Label(LabelKind.RELATION, "sold")
SOLD = Document(
    text="Norvex sold Talmar",
    entities=[Entity(start=0, end=6, label="FIRM"), Entity(start=12, end=18, label="FIRM")],
    relations=[Relation(head=0, tail=1, label="sold")],
)

TWO_CONTROLS = parse_config(
    '<View><Header value="$title"/><Text name="hint" value="$hint"/>'
    '<Relations><Relation value="owns"/><Relation value="founded"/></Relations>'
    '<Labels name="firms" toName="doc"><Label value="ORG" alias="O"/></Labels>'
    '<labels name="places" toname="doc"><Label value="PLACE"/></labels>'
    '<Text name="doc" value="$story.body"/></View>'
)


def test_names_keys_and_aliases_come_from_the_config():
    document = Document(
        text="Ana Norvex Oslo",
        entities=[
            Entity(start=0, end=3, label="PERSON"),
            Entity(start=4, end=10, label="ORG"),
            Entity(start=11, end=15, label="PLACE"),
        ],
        relations=[
            Relation(head=0, tail=1, label="owns"),
            *(Relation(head=1, tail=2, label=label) for label in ("owns", "founded", "left")),
        ],
    )

    firm, place, relation = result = TWO_CONTROLS.build_result(document)

    assert (firm["from_name"], firm["to_name"], firm["value"]["labels"]) == ("firms", "doc", ["O"])
    assert (place["from_name"], place["value"]["labels"]) == ("places", ["PLACE"])
    assert (relation["from_id"], relation["to_id"]) == (firm["id"], place["id"])
    assert relation["labels"] == ["owns", "founded"]
    parsed = TWO_CONTROLS.parse_result(document.text, result, Notes(), "task")
    assert [entity.label for entity in parsed.entities] == ["ORG", "PLACE"]
    assert TWO_CONTROLS.get_text_field({"data": {"story": {"body": "found"}}}) == "found"
    assert TWO_CONTROLS.get_text_field({"data": {"story": "no body"}}) is None


def test_unknown_labels_are_found_and_other_controls_are_ignored():
    result = parse_config(build_config(["FIRM"], [["sold"]])).build_result(SOLD)
    result.append({"type": "choices", "to_name": "text", "value": {"choices": ["news"]}})
    config, notes = parse_config(build_config(["ORG"], [["owns"]])), Notes()

    assert config.find_unknown_labels(result) == {ENTITY_FIRM, RELATION_SOLD}
    assert config.parse_result(SOLD.text, result, notes, "task").entities == [] and not notes


def test_former_names_resolve_to_the_current_tags():
    renamed_labels = {ENTITY_FIRM: "ORG", RELATION_SOLD: "owns"}
    head, _, relation = TWO_CONTROLS.add_former_names(renamed_labels).build_result(SOLD)
    assert (head["value"]["labels"], relation["labels"]) == (["O"], ["owns"])


def test_a_label_is_renamed_or_merged_within_its_kind():
    xml = build_config(["sold", "FIRM"], [["sold"], ["owns"]])
    renamed = parse_config(rename_config_label(xml, RELATION_SOLD, "a<b"))
    merged = parse_config(rename_config_label(xml, RELATION_SOLD, "owns"))

    assert renamed.list_labels(LabelKind.RELATION) == {"a<b", "owns"}
    assert merged.list_labels(LabelKind.RELATION) == {"owns"}
    assert merged.list_labels(LabelKind.ENTITY) == {"sold", "FIRM"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<Labels", "not valid XML"),
        (TEXT, "no <Labels>"),
        ('<Paragraphs name="t" value="$lines"/>', "no <Labels>"),
        (f'<Labels name="l" toName="t" value="$options"/>{TEXT}', "lists no span labels"),
        (f'{LABELS}<Text name="t" value="Story: $text"/>', "one field of the task"),
        (LABELS + TEXT.replace("/>", ' encoding="base64"/>'), "Put the decoded text"),
        (LABELS + TEXT + (LABELS + TEXT).replace('"t"', '"u"'), r"several texts \(t, u\)"),
    ],
)
def test_a_config_that_cannot_be_served_is_refused(body, cause):
    with pytest.raises(ArcloopError, match=cause):
        parse_config(f"<View>{body}</View>")


labels = st.lists(st.text("aZ é中<>&\"'/🚚").map(str.strip).filter(bool), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=50)
@given(labels, labels, labels)
def test_labels_stay_text_in_a_written_config(first, second, relations):
    config = parse_config(build_config(second, [relations], base=build_config(first, [])))
    assert config.list_labels(LabelKind.ENTITY) == {*first, *second}
    assert config.list_labels(LabelKind.RELATION) == set(relations)


def test_a_relation_takes_one_label_unless_the_data_needs_more():
    assert 'choice="single"' in build_config(["ORG"], [["owns"], ["founded"]])
    assert 'choice="multiple"' in build_config(["ORG"], [["owns", "founded"]])


def test_a_stray_space_in_a_label_and_a_comment_both_survive():
    xml = build_config(["ORG"], [["owns"]]).replace('"ORG"', '"ORG "').replace('"owns"', '" owns"')
    xml = build_config(["ORG"], [["owns"]], base=xml.replace("<View>", "<View><!-- ours -->", 1))
    config, document = parse_config(xml), make_sentence("Norvex", "owns", "Talmar")

    result = config.build_result(document)

    assert "<!-- ours -->" in xml
    assert (result[0]["value"]["labels"], result[2]["labels"]) == (["ORG "], [" owns"])
    assert config.parse_result(document.text, result, Notes(), "task") == document


LABEL_SET = LabelSet(
    entities={"Peop": 'a person, "real" & <named>', "Org": None},
    relations={
        "Work_For": {"head": "Peop", "tail": ["Org", "Peop"], "template": "{head} serves {tail}."},
        "Knows": {"description": "are acquainted", "symmetric": True},
    },
)


def test_a_label_set_makes_the_round_trip_through_a_config():
    xml = build_config_from_label_set(LABEL_SET)

    assert parse_label_set(xml) == LABEL_SET
    assert list(parse_label_set(xml).entities) == ["Peop", "Org"]
    assert parse_config(xml).tags[Label(LabelKind.RELATION, "Knows")].hint == "are acquainted"


def test_a_config_keeps_its_own_labels_and_is_unchanged_if_it_has_all():
    base = f"<View>{LABELS}<!-- ours -->{TEXT}</View>"
    extended = build_config_from_label_set(LABEL_SET, base)

    assert list(parse_label_set(extended).entities) == ["ORG", "Peop", "Org"]
    assert "<!-- ours -->" in extended
    assert build_config(["ORG"], [], base) is base
    assert build_config_from_label_set(LABEL_SET, extended) is extended


def test_relation_arguments_follow_a_renamed_or_removed_entity_label():
    xml = build_config_from_label_set(LABEL_SET)
    renamed = rename_config_label(xml, Label(LabelKind.ENTITY, "Peop"), "Person")

    assert parse_label_set(renamed).relations["Work_For"].tail == ("Org", "Person")
    edited = xml.replace('value="Org"', 'value="Firm"')
    assert parse_label_set(edited).relations["Work_For"].tail == ("Peop",)


def test_a_relation_hint_with_placeholders_is_a_template():
    xml = f'<View>{LABELS}{TEXT}<Relations><Relation value="r" hint="%s"/></Relations></View>'

    assert parse_label_set(xml % "{head} owns {tail}").relations["r"].template
    with pytest.raises(ArcloopError, match="relation 'r' the template"):
        parse_label_set(xml % "{head} owns {firm}")
