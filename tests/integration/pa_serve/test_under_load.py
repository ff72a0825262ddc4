import asyncio
import resource
from collections import Counter

import httpx
import pytest
from support.commands import Service, wait_until
from support.corpus import make_corpus

from pa_platform.registry.version import PromotionReason
from pa_platform.servers import find_free_port

pytestmark = pytest.mark.slow

CLIENTS, REQUESTS = 32, 10_000
TEXTS = [document.text for document in make_corpus(100, ["owns"], seed=1)]


@pytest.fixture
def endpoint(settings, registry, register_version, owns_model_directory, supplies_model_directory):
    versions = [
        register_version("news", model)
        for model in (owns_model_directory, supplies_model_directory) * 2
    ]
    registry.promote_version(versions[0], PromotionReason.MANUAL)
    port = find_free_port()
    service = Service(["serve", "news", "--port", port], settings.home, "Ctrl-C stops")
    try:
        yield service.start(), f"http://127.0.0.1:{port}", versions
    finally:
        service.stop()


def find_replica(service):
    (replica,) = (p for p in service.list_descendants() if "ServeReplica" in " ".join(p.cmdline()))
    return replica


def test_swaps_abuse_and_a_killed_replica(endpoint, registry):
    service, url, versions = endpoint
    replica = find_replica(service)
    served, memory = Counter(), []
    events = {
        1500: lambda: registry.promote_version(versions[1], PromotionReason.MANUAL),
        3500: lambda: registry.promote_version(versions[2], PromotionReason.MANUAL),
        5500: lambda: registry.promote_version(versions[3], PromotionReason.MANUAL),
        7500: lambda: registry.roll_back("news"),
    }
    numbers = iter(range(REQUESTS))

    async def client():
        async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as http:
            for number in numbers:
                if number in events:
                    await asyncio.to_thread(events[number])
                if number % 1000 == 999:
                    memory.append(replica.memory_info().rss)
                text = TEXTS[number % len(TEXTS)]
                response = await http.post("/v1/extract", json={"documents": [{"text": text}]})
                assert (
                    response.status_code == 200 and response.json()["documents"][0]["text"] == text
                )
                served[response.json()["model"]] += 1

    async def load():
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(CLIENTS))), 900)

    asyncio.run(load())
    print(f"served {dict(served)}; replica MiB {[size >> 20 for size in memory]}")
    assert (
        served.keys() == {version.full_name for version in versions} and served.total() == REQUESTS
    )
    assert memory[-1] < 1.05 * memory[2]

    cap = replica.memory_info().data + 2**30
    replica.rlimit(resource.RLIMIT_DATA, (cap, cap))
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        for body, status in [
            (b'{"documents": [{"text": ""}]}', 200),
            (b'{"documents": [{"text": "%b"}]}' % (b"x" * 20_000), 200),
            (b'{"documents": [{"text": "%b"}]}' % (b"Norvex, " * 500), 200),
            (rb'{"documents": [{"text": "\ud800"}]}', 422),
            (b'{"documents": [', 422),
            (b" " * 200_000_000, 413),
        ]:
            response = http.post(
                "/v1/extract", content=body, headers={"Content-Type": "application/json"}
            )
            assert response.status_code == status
            assert http.post("/v1/extract", json={"documents": [{"text": TEXTS[0]}]}).is_success
        assert replica.is_running()

        replica.kill()
        wait_until(lambda: http.get("/v1/model").is_success)
        assert http.get("/v1/model").json()["model"] == "news/3"
