import asyncio
import threading
from types import SimpleNamespace

from pa_model import Document, Entity
from pa_serve.batching import extract_documents
from pa_serve.model_cache import LoadedModel


class BlockingModel:
    """Records each batch, and blocks on the text "slow" until it is released."""

    def __init__(self):
        self.batches, self.started, self.released = [], threading.Event(), threading.Event()

    def extract(self, documents, keep_entities):
        self.batches.append([document.text for document in documents])
        if "slow" in self.batches[-1]:
            self.started.set()
            assert self.released.wait(30)
        if "bad" in self.batches[-1]:
            raise ValueError("bad")
        return documents


async def start_blocked_request(document):
    model = BlockingModel()
    loaded = LoadedModel("stub", SimpleNamespace(extract=model.extract))

    def submit(document):
        return asyncio.ensure_future(extract_documents(loaded, [document]))

    blocked = submit(document)
    await asyncio.to_thread(model.started.wait, 30)
    return model, submit, blocked


def test_queued_requests_share_a_batch_and_a_faulty_one_fails_alone():
    async def run_requests():
        model, submit, blocked = await start_blocked_request(Document(text="slow"))
        queued = [submit(Document(text=text)) for text in ("a", "bad", "b", "canceled")]
        await asyncio.sleep(0)
        queued[-1].cancel()
        await asyncio.wait(queued[-1:])
        model.released.set()
        return model.batches, await asyncio.gather(blocked, *queued[:-1], return_exceptions=True)

    batches, (slow, a, bad, b) = asyncio.run(run_requests())

    assert batches[:2] == [["slow"], ["a", "bad", "b"]]
    assert [predictions[0].text for predictions in (slow, a, b)] == ["slow", "a", "b"]
    assert isinstance(bad, ValueError)


def test_a_short_text_with_many_entities_delays_no_small_request():
    entities = [Entity(start=0, end=1, label=f"L{index}") for index in range(700)]

    async def run_requests():
        document = Document(text="slow", entities=entities)
        model, submit, blocked = await start_blocked_request(document)
        await submit(Document(text="a"))
        was_blocked = not blocked.done()
        model.released.set()
        await blocked
        return was_blocked

    assert asyncio.run(run_requests())
