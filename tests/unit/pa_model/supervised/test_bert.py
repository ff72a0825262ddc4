import pytest
import torch
from safetensors.torch import load_file
from support.tagging import NEWS, make_tiny_config, train_to_overfit, write_transformer
from transformers import AutoConfig, AutoModel

from pa_model.models.supervised.backbone import SequenceLayout
from pa_model.models.supervised.bert import Bert
from pa_model.models.supervised.hugging_face import load_pretrained_encoder


def load_bert(directory, kind="bert"):
    """Return our BERT and transformers' model, with the same perturbed weights."""
    source = write_transformer(directory, kind)
    reference = AutoModel.from_pretrained(source).eval().requires_grad_(False)
    for weight in reference.parameters():
        weight.add_(0.2 * torch.randn_like(weight))
    reference.save_pretrained(source)
    bert, _ = load_pretrained_encoder(make_tiny_config(encoder=source, mixed_layers=2))
    assert isinstance(bert, Bert)
    return bert.eval().requires_grad_(False), reference


def run_packed(bert, windows):
    positions = torch.cat([torch.arange(len(ids)) for ids in windows])
    layout = SequenceLayout([(1, len(ids)) for ids in windows], positions, None)
    return bert(bert.get_embeddings()(torch.cat(windows)), layout)


def run_reference(reference, windows):
    outputs = [reference(ids[None], output_hidden_states=True).hidden_states for ids in windows]
    return torch.cat([(states[-1] + states[-2])[0] for states in outputs])


def make_windows():
    return torch.randint(2, 50, (29,), generator=torch.Generator().manual_seed(0)).split(
        [7, 7, 3, 12]
    )


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_packed_windows_get_the_states_that_transformers_computes(kind, tmp_path):
    bert, reference = load_bert(tmp_path, kind)
    expected = run_reference(reference, make_windows())
    torch.testing.assert_close(run_packed(bert, make_windows()), expected, atol=1e-4, rtol=0)


def test_saved_encoder_weights_load_into_transformers(tmp_path):
    model = train_to_overfit(
        NEWS, encoder=write_transformer(tmp_path / "source", "roberta"), epochs=2, mixed_layers=2
    )
    model.save(tmp_path / "model")
    stored, prefix = load_file(tmp_path / "model/model.safetensors"), "encoder.backbone.model."
    config = AutoConfig.from_pretrained(tmp_path / "model/encoder")
    reference = AutoModel.from_config(config, add_pooling_layer=False).eval()
    reference.load_state_dict({n.removeprefix(prefix): w for n, w in stored.items() if prefix in n})
    bert = model.tagger.encoder.backbone
    bert.set_quantization(False)
    expected = run_reference(reference, make_windows())
    torch.testing.assert_close(run_packed(bert, make_windows()), expected, atol=1e-4, rtol=0)


def test_int8_states_are_close_but_not_equal_and_independent_of_the_batch(tmp_path):
    bert, _ = load_bert(tmp_path)
    windows = make_windows()
    expected = run_packed(bert, windows)
    bert.set_quantization(True)
    states = run_packed(bert, windows)
    assert 0 < (states - expected).norm() / expected.norm() < 0.05
    inputs = bert.get_embeddings()(torch.cat(windows[:2]))
    together = bert(inputs, SequenceLayout([(2, 7)], torch.arange(7).repeat(2), None))
    assert torch.equal(together, states[:14])


def test_an_encoder_with_an_outlier_feature_is_not_quantized(tmp_path):
    bert, _ = load_bert(tmp_path)
    bert.set_quantization(True)
    assert bert.quantized
    bert.embedding_norm.bias[0] = 1000
    bert.layers[0].query_key_value.weight[:, 0] = 0
    bert.layers[0].attention_output.bias[0] = -1000
    bert.set_quantization(True)
    assert not bert.quantized
