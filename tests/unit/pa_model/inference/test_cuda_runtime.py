"""The CUDA runtime's settings, run on the CPU."""

from collections import Counter
from dataclasses import replace

import pytest
import torch
from support.tagging import FORMAT_1_MODELS, NEWS, get_annotations, get_scores, join_documents
from torch.utils._python_dispatch import TorchDispatchMode

from pa_model.inference.runtime import CUDA_RUNTIME, Runtime
from pa_model.models.loading import load_model
from pa_model.text.examples import make_examples

CUDA_SETTINGS = replace(CUDA_RUNTIME, device=torch.device("cpu"), use_bfloat16=False)
NAMES = ["bilstm-rows", "bilstm-arcs", "transformer-arcs", "modernbert-arcs"]


class OperatorCounter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.counts[str(operator)] += 1
        return operator(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", NAMES)
def test_predictions_and_losses_equal_those_of_the_cpu_runtime(name):
    model = load_model(FORMAT_1_MODELS / name, "cpu")
    documents = [*NEWS, join_documents(NEWS * 2)]
    examples = [e for group in make_examples(documents, model.tagger.segmentation) for e in group]
    results = []
    for runtime in (Runtime(use_int8=False), CUDA_SETTINGS):
        tagger = model.tagger.set_runtime(runtime)
        results.append((model.extract(documents), tagger(tagger.collate_examples(examples)).item()))
    (expected_documents, expected_loss), (predicted, loss) = results
    assert loss == pytest.approx(expected_loss, abs=1e-3)
    for document, expected in zip(predicted, expected_documents, strict=True):
        assert get_annotations(document) == get_annotations(expected)
        assert get_scores(document) == pytest.approx(get_scores(expected), abs=1e-4)


@pytest.mark.parametrize("name", ["bilstm-arcs", "transformer-arcs"])
def test_operator_calls_do_not_grow_with_sentences_or_pairs(name):
    model = load_model(FORMAT_1_MODELS / name, "cpu")
    model.tagger.set_runtime(CUDA_SETTINGS)
    counts = []
    for repetitions in (2, 200):
        with OperatorCounter() as counter:
            predicted = model.extract([document.text for document in NEWS] * repetitions)
        assert sum(len(document.relations) for document in predicted) == 3 * repetitions
        counts.append(counter.counts)
    assert counts[0] == counts[1]
    assert counts[0]["aten.embedding_bag.padding_idx"] >= 1
