from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tagging import NEWS, make_document

from pa_model.text.segmentation import Segmentation, TokenFormat, fit_segmentation
from pa_model.text.sentences import Boundary

PAIR = [("Norvex", "ORG"), ("Talmo", "ORG")]


def split_sentences(text, segmentation):
    split = segmentation.split_text(text)
    starts = [split.words.starts[i] for i, boundary in enumerate(split.boundaries) if boundary]
    return [text[start:end].strip() for start, end in pairwise([0, *starts, None])]


@pytest.mark.parametrize(
    "sentences",
    [
        ["He left Chicago, Illinois.", "Robert Blakey stayed."],
        ["He left Chicago , Illinois .", "Robert Blakey stayed ."],
        ["Gen. John F. Quenby met Dr. Lind of Brix Inc. Holdings on Jan. 4.", "They agreed."],
        ["It is based in the U.S.", "The owner is not."],
        ['She said "No."', '"Why?" he asked.', "(Nobody knew.)", "12 people left!"],
        ["It weighs approx. 3.5 kg... See example.com, e.g. for prices."],
        ["norvex grew.", "talmo fell."],
        ["NORVEX GREW.", "TALMO FELL."],
        ["他住在北京。", "她住在上海！"],
        ["It fell (in May).[36]", "Talmo grew.[4, 7–9][12]", "See a.[b] Then stop."],
        ["그는 서울에 산다.", "그녀는 3.5km를 걸었다."],
        ["Tomas\nQuenby lives in\r\nEldwick."],
    ],
    ids=lambda sentences: sentences[0][:20],
)
def test_sentence_boundaries(sentences):
    assert split_sentences(" ".join(sentences), Segmentation()) == sentences


@pytest.mark.parametrize(
    ("separator", "expected"),
    [
        *((s, Boundary.PARAGRAPH) for s in ("\n\n", "\r\n\r\n", "\r\r", " \n \t\n\n ", "\u2029")),
        *((s, Boundary.NONE) for s in (" ", "\n", "\r\n", "\f")),
        ("\n • ", Boundary.SENTENCE),
    ],
    ids=ascii,
)
def test_line_breaks(separator, expected):
    assert Segmentation().split_text(f"Norvex{separator}Talmo").boundaries[1] == expected


@pytest.mark.parametrize(
    ("typed", "variant"),
    [
        ("Lind, 40, lives in Eldwick.", "Lind , 40 , lives in Eldwick ."),
        ("Brix's rate (SVM) is 5%; why?", "Brix 's rate -LRB- SVM -RRB- is 5 % ; why ?"),
        ('The "Norvex-owned" unit costs $4.', 'The " Norvex - owned " unit costs $ 4 .'),
        ('Brix\'s "fine" café', "Brix’s “ﬁne” cafe\u0301"),
        ("Norvex owns Talmo.", "\ufeffNor\xadvex\u00a0owns\nTal\u200bmo\u200e."),
        ("norvex owns talmo.", "NORVEX OWNS TALMO."),
        ("他说：“2008年用iPhone。”对吗?对!", "他 说 ： “ 2008 年 用 iPhone 。 ” 对 吗 ? 对 !"),
        ("コーヒーを飲む。", "コー\nヒー を 飲む 。"),
        ("เขาอยู่กรุงเทพ", "เขา อยู่ กรุงเทพ"),
        ("서울에 산다. 좋다.", "서울에 산다 . 좋다 ."),
    ],
)
def test_variants_of_a_text_have_the_same_tokens(typed, variant):
    assert Segmentation().split_text(variant).tokens == Segmentation().split_text(typed).tokens


def test_ascii_terminators_end_chinese_sentences_without_a_space():
    assert split_sentences("对吗?对!“好!”走吧", Segmentation()) == ["对吗?", "对!", "“好!”", "走吧"]


def test_acronyms_in_a_script_without_case_keep_their_case():
    assert " IMF" in Segmentation().split_text("IMF说GDP和CPI上升").tokens


def test_the_previous_normalized_format_is_unchanged():
    text = Segmentation(token_format="normalized").split_text("IMF 说 GDP!CPI 산다. 좋다")
    assert "".join(text.tokens) == " imf 说 gdp!cpi 산다. 좋다"
    assert not any(text.boundaries)


def test_spacing_inside_numbers_and_formulas_is_kept():
    text = "Add 3.5 g of Ni(NO3)2 at -5 C, then .5 g"
    assert "".join(Segmentation().split_text(text).tokens) == f" {text}"


def test_a_period_is_attached_only_if_it_belongs_to_the_word():
    def join_tokens(text):
        return "".join(Segmentation().split_text(text).tokens)

    assert join_tokens("Brix Inc., of Eldwick.") == " Brix Inc., of Eldwick ."
    assert join_tokens("Well ... in Eldwick.").endswith(" Eldwick .")
    # The tokenizer of this text knew an abbreviation that arcloop does not.
    assert join_tokens("Ing. Lind , of Eldwick .") == " Ing. Lind, of Eldwick ."


def test_detached_tokens_are_those_of_a_tokenized_corpus():
    segmentation = Segmentation(token_format=TokenFormat.DETACHED)
    tokens = segmentation.split_text("Brix's unit (U.S.) paid 1,000, said Lind.").tokens
    assert "".join(tokens) == " Brix 's unit ( U.S. ) paid 1,000 , said Lind ."


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.text(max_size=3) | st.sampled_from([*" .,'\"(-\n¨", "Ab", "s", "\xad"])),
    st.sampled_from(TokenFormat),
)
def test_each_word_has_one_nonempty_token_and_one_boundary(parts, token_format):
    text = Segmentation(token_format=token_format).split_text("".join(parts))
    assert len(text.tokens) == len(text.boundaries) == len(text.words.starts)
    assert all(token.lstrip(" ") for token in text.tokens)


@pytest.mark.parametrize(
    ("separator", "boundary", "distance"),
    [
        (" and ", Boundary.NONE, 0),
        (". Sales rose. ", Boundary.SENTENCE, 2),
        (".\n\n", Boundary.PARAGRAPH, 1),
    ],
)
def test_relations_may_cross_what_the_training_data_crosses(separator, boundary, distance):
    document = make_document(f"Norvex grew{separator}It bought Talmo.", PAIR, [(0, "owns", 1)])
    fitted = fit_segmentation([*NEWS, document])
    assert (fitted.max_relation_boundary, fitted.max_sentence_distance) == (boundary, distance)
    assert fit_segmentation(NEWS, previous=fitted) == fitted
    assert fit_segmentation([*NEWS * 50, document]).max_relation_boundary == Boundary.NONE


def test_abbreviations_are_learned_from_inside_entities():
    fitted = fit_segmentation(
        [make_document("Ing. Lind is in Oslo.", [("Ing. Lind", "P"), ("Oslo.", "L")])]
    )
    text = "Ing. Quenby left Oslo. Lind stayed."
    assert split_sentences(text, fitted) == ["Ing. Quenby left Oslo.", "Lind stayed."]
