"""Installs llama.cpp's server, and converts a model of the Llama architecture for it."""

import json
import shutil
import subprocess
from pathlib import Path

import gguf
import pytest
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from pa_model.models.hub import prepare_hub


def install_llama_server(directory):
    """Return the executable: the one on PATH, or else conda-forge's, installed in `directory`."""
    if executable := shutil.which("llama-server"):
        return executable
    if not shutil.which("micromamba"):
        pytest.skip("needs llama-server or micromamba on PATH")
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", directory]
    subprocess.run([*command, "--channel", "conda-forge", "llama.cpp=*=cpu*"], check=True)
    return str(directory / "bin" / "llama-server")


def write_gguf(model_name, path):
    """Download a SmolLM model, and write it with 8-bit weights."""
    prepare_hub()
    files = ["config.json", "tokenizer*.json", "model.safetensors"]
    directory = Path(snapshot_download(model_name, allow_patterns=files))
    config = json.loads((directory / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_vocabulary(writer, directory)
    _add_weights(writer, directory, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer, directory):
    tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
    token_ids = tokenizer["model"]["vocab"]
    tokens = sorted(token_ids, key=token_ids.get)
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special_tokens else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)


def _add_weights(writer, directory, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    quantization = gguf.GGMLQuantizationType.Q8_0
    for source_name, tensor in load_file(directory / "model.safetensors").items():
        name, weight = names.get_name(source_name, [".weight"]), tensor.float().numpy()
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            # llama.cpp interleaves the two halves of each head's rotary dimensions.
            halves = weight.reshape(-1, 2, head_size // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        if weight.ndim == 1:
            writer.add_tensor(name, weight)
        else:
            writer.add_tensor(name, gguf.quantize(weight, quantization), raw_dtype=quantization)
