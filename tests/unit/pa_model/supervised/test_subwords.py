import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tagging import get_annotations, make_document, make_tiny_config, train_to_overfit
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from pa_model import Extractor
from pa_model.config import resolve_config
from pa_model.inference.runtime import Runtime
from pa_model.models.supervised.subwords import SubwordMode, SubwordTokenizer
from pa_model.models.supervised.tagger import Tagger, create_encoder
from pa_model.models.supervised.transformer import OPTIONS_FILE
from pa_model.schema import Schema
from pa_model.text.segmentation import Segmentation

WORDS = ["我的", "家在", "北京", "北京大学", "กรุงเทพ", "อยู่", "서울", "에서", "산다", "eau", "mg"]
CHARACTERS = sorted({*"".join(WORDS), *"l'40?他"})
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def make_tokenizer(kind):
    pieces = WORDS + CHARACTERS
    if kind == "sentencepiece":
        pieces = [*SPECIAL_TOKENS, "▁", "▁a", "▁l", "▁eau", "▁산다", *pieces]
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=1))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    elif kind == "wordpiece":
        pieces = [*SPECIAL_TOKENS, *pieces, *(f"##{piece}" for piece in pieces)]
        tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = tokenizer.model.get_trainer()
        trainer.special_tokens, trainer.show_progress = SPECIAL_TOKENS, False
        trainer.initial_alphabet = pre_tokenizers.ByteLevel.alphabet()
        tokenizer.train_from_iterator(WORDS, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


SUBWORDS = {
    kind: SubwordTokenizer(make_tokenizer(kind), 130, SubwordMode.RUNNING_TEXT)
    for kind in ("sentencepiece", "wordpiece", "byte_level")
}


def split_tokens(text):
    return Segmentation().split_text(text).tokens


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    directory, tokenizer = tmp_path_factory.mktemp("encoder"), make_tokenizer("sentencepiece")
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    sizes |= {"vocab_size": tokenizer.get_vocab_size(), "num_hidden_layers": 2}
    AutoModel.from_config(AutoConfig.for_model("bert", **sizes)).save_pretrained(directory)
    return str(directory)


@pytest.mark.parametrize("kind", SUBWORDS)
@pytest.mark.parametrize("text", ["我的家在北京大学", "อยู่กรุงเทพ", "서울에서 산다", "l'eau"])
def test_the_encoder_gets_the_subwords_of_the_running_text(kind, text):
    subwords = SUBWORDS[kind]
    encoded = subwords.encode_words(split_tokens(text))
    expected = subwords.tokenizer.encode(f" {text}", add_special_tokens=False).ids
    assert [subword_id for ids in encoded.ids for subword_id in ids] == expected


def test_wordpiece_keeps_the_known_characters_of_a_run_with_an_unknown_one():
    subwords = SUBWORDS["wordpiece"]
    encoded = subwords.encode_words(split_tokens("서울뷁"))
    assert [subwords.tokenizer.id_to_token(i) for (i,) in encoded.ids] == ["서", "울", "[UNK]"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.text(max_size=2) | st.sampled_from([*WORDS, " ", "\x00"]), min_size=1, max_size=60),
    st.sampled_from(sorted(SUBWORDS)),
)
def test_each_word_has_a_subword_and_the_window_fits(parts, kind):
    tokens = split_tokens("".join(parts) + "他")[:128]
    ids, continuations = SUBWORDS[kind].encode_words(tokens)
    assert len(ids) == len(tokens)
    assert ids[0]
    assert all(word_ids or index in continuations for index, word_ids in enumerate(ids))
    assert sum(map(len, ids)) <= 128


@pytest.mark.parametrize("pack_windows", [True, False])
def test_each_character_gets_the_state_of_its_subword(pack_windows, encoder_directory):
    encoder = create_encoder(resolve_config(make_tiny_config(encoder=encoder_directory), []))
    tagger = Tagger(encoder.config, Schema(), Segmentation(), encoder).eval()
    tagger.set_runtime(Runtime(use_int8=False, pack_windows=pack_windows))
    windows = [split_tokens("他"), split_tokens("他家在北京他")]
    with torch.no_grad():
        states = tagger.encode_windows(windows, np.zeros(7, int)).states[1]
        reference = AutoModel.from_pretrained(encoder_directory).eval()
        encoding = encoder.subwords.tokenizer.encode("他家在北京他")
        layers = reference(torch.tensor([encoding.ids]), output_hidden_states=True).hidden_states
    assert encoding.tokens[3:6] == ["家在", "北京", "他"]
    expected = sum(layers)[0, [3, 3, 4, 4, 5]] / len(layers) ** 0.5
    torch.testing.assert_close(states[1:], expected, atol=1e-4, rtol=0)


def test_spans_inside_a_subword_are_learned_and_saved(encoder_directory, tmp_path):
    documents = [
        make_document("我的家在北京大学", [("我", "PER"), ("北京", "LOC")], [(0, "lives_in", 1)]),
        make_document("他家在北京", [("他", "PER"), ("北京", "LOC")], [(0, "lives_in", 1)]),
    ]
    train_to_overfit(documents, encoder=encoder_directory, epochs=80).save(tmp_path)
    segmented = "我 的 家 在 北京 大学"
    *predicted, predicted_segmented = Extractor.load(tmp_path).extract([*documents, segmented])
    assert list(map(get_annotations, predicted)) == list(map(get_annotations, documents))
    assert [entity.text for entity in predicted_segmented.entities] == ["我", "北京"]


def test_a_model_without_an_options_file_tokenizes_each_word_alone(encoder_directory, tmp_path):
    encoder = create_encoder(resolve_config(make_tiny_config(encoder=encoder_directory), []))
    encoder.save_config(tmp_path)
    (tmp_path / OPTIONS_FILE).unlink()
    subwords = type(encoder).from_directory(tmp_path, encoder.config).subwords
    ids = subwords.encode_words(split_tokens("北京 l'eau")).ids
    assert [subwords.tokenizer.id_to_token(i) for (i,) in ids] == ["北", "京", "▁l", "'", "▁eau"]
