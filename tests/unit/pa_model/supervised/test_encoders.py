import json

import numpy as np
import pytest
import torch
from support.tagging import (
    NEWS,
    get_annotations,
    make_tiny_config,
    train_to_overfit,
    write_transformer,
)
from transformers import AutoConfig, AutoModel

from pa_model import ArcloopError, Extractor, TrainConfig, train
from pa_model.config import resolve_config
from pa_model.models.supervised.layers import Dropout
from pa_model.models.supervised.tagger import Tagger, create_encoder
from pa_model.schema import Schema
from pa_model.text.segmentation import Segmentation
from pa_model.text.words import split_words


@pytest.fixture(scope="module")
def transformer(tmp_path_factory):
    return write_transformer(tmp_path_factory.mktemp("bert"))


def encode_texts(encoder, *texts):
    windows = [split_words(text).tokens for text in texts]
    tagger = Tagger(encoder.config, Schema(), Segmentation(), encoder).eval()
    with torch.no_grad():
        return tagger.encode_windows(windows, np.zeros(sum(map(len, windows)), int)).states


@pytest.mark.parametrize("kind", ["bilstm", "transformer"])
def test_padding_does_not_reach_the_words(kind, transformer):
    config = resolve_config(
        make_tiny_config(encoder=transformer if kind == "transformer" else kind), []
    )
    encoder = create_encoder(config).extend_vocabulary([[" Brix", " won"]] * 2)
    together = encode_texts(
        encoder, "Brix won", "An extraordinarily long sentence stands beside it"
    )
    torch.testing.assert_close(
        together[0, :2], encode_texts(encoder, "Brix won")[0], atol=1e-5, rtol=0
    )


def test_every_word_has_a_vector_when_subwords_overflow_or_vanish(transformer):
    encoder = create_encoder(resolve_config(make_tiny_config(encoder=transformer), []))
    states = encode_texts(encoder, "abcdefghij " * 125 + "\x00 \x01 北")[0]
    assert len(states) == 128
    assert states.norm(dim=1).min() > 0


@pytest.mark.parametrize(
    ("kind", "decoder"), [("bert", "arcs"), ("bert", "rows"), ("electra", "arcs")]
)
def test_a_transformer_learns_and_loads_without_its_source(kind, decoder, tmp_path):
    source = write_transformer(tmp_path / "bert", kind)
    rates = {"encoder_learning_rate": 0.005, "epochs": 60 if decoder == "arcs" else 200}
    model = train_to_overfit(NEWS, encoder=source, decoder=decoder, **rates)
    model.save(tmp_path / "model")
    (tmp_path / "bert").rename(tmp_path / "gone")
    predicted = Extractor.load(tmp_path / "model").extract(NEWS)
    assert list(map(get_annotations, predicted)) == list(map(get_annotations, NEWS))
    assert predicted == model.extract(NEWS)
    config = TrainConfig(epochs=1, learning_rate=1e-5, encoder_learning_rate=1e-5)
    again = train(NEWS, [], config, warm_start=tmp_path / "model")
    assert again.model.tagger.config.encoder == source
    assert get_annotations(again.extract(NEWS)[0]) == get_annotations(NEWS[0])


def test_the_states_of_a_pre_norm_encoder_are_normalized(tmp_path):
    source = write_transformer(tmp_path, "modernbert")
    model = AutoModel.from_pretrained(source).requires_grad_(False)
    model.layers[0].mlp.Wo.weight.mul_(1e6)
    model.save_pretrained(source)
    encoder = create_encoder(resolve_config(make_tiny_config(encoder=source), []))
    assert 0.5 < encode_texts(encoder, "Norvex owns Talmo").std() < 2


@pytest.mark.parametrize(
    "kind", ["nomic_bert", "modernbert", "deberta-v2", "mpnet", "albert", "distilbert"]
)
def test_each_architecture_predicts_the_same_after_saving(kind, tmp_path):
    config = make_tiny_config(encoder=write_transformer(tmp_path / "source", kind), epochs=1)
    extractor = train(NEWS, [], config)
    extractor.save(tmp_path / "model")
    assert Extractor.load(tmp_path / "model").extract(NEWS) == extractor.extract(NEWS)


@pytest.mark.parametrize("tokenizer_class", ["CanineTokenizer", "BertJapaneseTokenizer"])
def test_a_python_only_tokenizer_is_rejected(tokenizer_class, tmp_path):
    source = write_transformer(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
    # The second one needs a package that is not installed.
    settings = {"tokenizer_class": tokenizer_class, "word_tokenizer_type": "mecab"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    with pytest.raises(ArcloopError, match=r"tokenizer.*multilingual"):
        train(NEWS, [], make_tiny_config(encoder=source))


def test_a_model_that_reads_no_subwords_is_rejected(tmp_path):
    source = write_transformer(tmp_path)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    AutoModel.from_config(AutoConfig.for_model("vit", **sizes)).save_pretrained(source)
    with pytest.raises(ArcloopError, match="choose an encoder like BERT"):
        train(NEWS, [], make_tiny_config(encoder=source))


def test_a_directory_that_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(ArcloopError, match="cannot load the encoder"):
        train(NEWS, [], make_tiny_config(encoder=str(tmp_path)))


def test_a_window_longer_than_the_encoder_reads_is_refused(transformer):
    with pytest.raises(ArcloopError, match="lower the setting `window`"):
        train(NEWS, [], make_tiny_config(encoder=transformer, window=200))


def test_dropout_drops_its_fraction_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(4, 25_001).T)
    assert (dropped == 0).float().mean(0) == pytest.approx([0.3] * 4, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_an_encoder_without_tokenizer_files_is_refused(tmp_path):
    source = write_transformer(tmp_path)
    for path in tmp_path.iterdir():
        if path.name not in ("config.json", "model.safetensors"):
            path.unlink()
    with pytest.raises(ArcloopError, match="files are missing"):
        train(NEWS, [], make_tiny_config(encoder=source))
