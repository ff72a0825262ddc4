"""The LLM teacher against llama.cpp's server, with a model of 135 million parameters."""

import pytest
from support.llama_cpp import install_llama_server, write_gguf
from support.tagging import NEWS

from pa_model.errors import ServiceError
from pa_model.labels import LabelSet
from pa_model.models.teachers.creation import create_teacher
from pa_platform.servers import LOOPBACK, Server, find_free_port, get_local_url

API_KEY = "test-key-5f1c9"
LABELS = {
    "entities": {"ORG": "a company", "PER": "a person", "LOC": "a place"},
    "relations": {"owns": {"head": "ORG", "tail": "ORG"}, "works_for": None, "based_in": None},
}


@pytest.fixture
def server(tmp_path):
    executable, port = install_llama_server(tmp_path / "llama.cpp"), find_free_port()
    write_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "model.gguf")
    command = [executable, "--model", "model.gguf", "--host", LOOPBACK, "--port", str(port)]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "2048"]
    url, environment = get_local_url(LOOPBACK, port), {"LLAMA_API_KEY": API_KEY}
    with Server("llama-server", url, command, environment, tmp_path / "server.log") as server:
        server.wait_until_ready()
        yield server


@pytest.mark.slow
def test_a_real_server_annotates_a_text_from_examples(server, monkeypatch):
    def extract_text(api_key, max_tokens):
        monkeypatch.setenv("TEST_LLM_KEY", api_key)
        config = {"url": f"{server.url}/v1", "model": "smollm", "api_key_variable": "TEST_LLM_KEY"}
        config["parameters"] = {"temperature": 0, "max_tokens": max_tokens}
        teacher = create_teacher(LabelSet(**LABELS, teacher=config))
        return teacher.with_annotations(NEWS[:2]).extract(["Zorblat owns Quenby."])[0]

    predicted = extract_text(API_KEY, 200)
    assert [(e.text, e.label) for e in predicted.entities] == [
        ("Zorblat", "ORG"),
        ("Quenby", "ORG"),
    ]
    assert [(r.head, r.label, r.tail) for r in predicted.relations] == [(0, "owns", 1)]
    with pytest.raises(ServiceError, match="truncated"):
        extract_text(API_KEY, 3)
    with pytest.raises(ServiceError, match="HTTP 401"):
        extract_text("wrong-key", 200)
