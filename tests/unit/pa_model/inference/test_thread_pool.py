import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support.tagging import FORMAT_1_MODELS, NEWS, get_annotations, get_scores

from pa_model import Extractor
from pa_model.inference.thread_pool import map_batches_concurrently


@pytest.fixture(params=[1, 2, 3])
def thread_count(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


def test_the_pool_divides_the_threads_and_leave_the_setting_alone(thread_count):
    counts = set(
        map_batches_concurrently(lambda _: torch.get_num_threads(), range(9), torch.device("cpu"))
    )
    assert counts <= {max(1, thread_count // 2), (thread_count + 1) // 2}
    with ThreadPoolExecutor(1) as later:
        assert (
            later.submit(torch.get_num_threads).result() == thread_count == torch.get_num_threads()
        )


@pytest.mark.parametrize("name", ["bilstm-rows", "transformer-arcs"])
def test_a_text_gets_the_same_result_alone_as_in_any_batch(name, thread_count):
    model = Extractor.load(FORMAT_1_MODELS / name, device="cpu")
    model.model.tagger.encoder.cpu_batch_words = 40
    rng = random.Random(0)
    texts = [
        " ".join(d.text for d in rng.choices(NEWS, k=rng.choice([0, 1, 1, 2, 5])))
        for _ in range(30)
    ]
    for text, together in zip(texts, model.extract(texts), strict=True):
        (alone,) = model.extract([text])
        assert get_annotations(together) == get_annotations(alone)
        assert get_scores(together) == pytest.approx(get_scores(alone), abs=1e-4)
