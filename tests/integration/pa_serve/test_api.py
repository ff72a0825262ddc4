import math
import shutil

import pytest
from fastapi.testclient import TestClient
from support.commands import wait_until
from support.corpus import get_triples, make_corpus

from pa_model import Document, Extractor
from pa_platform.registry.version import PromotionReason
from pa_platform.settings import Settings
from pa_serve.middleware import MAX_BODY_BYTES
from pa_serve.routes import create_api

REQUEST_BODY = {"documents": [{"text": "Norvex owns Talmar."}]}


def create_client(settings, model):
    return TestClient(create_api(settings, model and str(model)), base_url="http://localhost")


@pytest.fixture(scope="module")
def client(owns_model_directory, tmp_path_factory):
    return create_client(
        Settings(home=tmp_path_factory.mktemp("api") / "home"), owns_model_directory
    )


def test_many_documents_come_back_in_order_as_python_gives_them(client, owns_model_directory):
    texts = [document.text for document in make_corpus(400, ["owns"], seed=1)]
    body = {"documents": [{"id": index, "text": text} for index, text in enumerate(texts)]}

    documents = [Document(**d) for d in client.post("/v1/extract", json=body).json()["documents"]]

    assert [document.id for document in documents] == list(range(400))
    expected = Extractor.load(owns_model_directory).extract(texts)
    assert list(map(get_triples, documents)) == list(map(get_triples, expected))


def test_a_document_may_bring_its_own_entities(client):
    backwards = [{"start": 12, "end": 18, "label": "ORG"}, {"start": 0, "end": 6, "label": "ORG"}]
    text = "Norvex owns Talmar."
    body = {"documents": [{"text": text, "entities": backwards}, {"text": text, "entities": []}]}
    given, none = client.post("/v1/extract", json=body).json()["documents"]
    assert [(relation["head"], relation["tail"]) for relation in given["relations"]] == [(1, 0)]
    assert none["entities"] == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"documents": [{"text": ""}]}', 200, '"entities":[]'),
        (f'{{"documents": [{{"text": "{"x" * 20_000}"}}]}}', 200, "uncertainty"),
        (f'{{"documents": [{{"text": "{"Norvex " * 500}"}}]}}', 200, "uncertainty"),
        ('{"documents": [{"text": "\\ud800"}]}', 422, "surrogate"),
        ('{"documents": [{"text": "a", "meta": {"k": "\\ud800"}}]}', 422, "surrogate"),
        ('{"documents": [{"text": "a", "\\ud800": 1}]}', 422, "detail"),
        ('{"documents": [', 422, "JSON"),
        (
            '{"documents": [{"text": "a", "entities": [{"start": 0, "end": 9, "label": "A"}]}]}',
            422,
            "0-9",
        ),
        (f'{{"documents": [{{"text": "{"x" * 1_000_001}"}}]}}', 422, "maximum is 1,000,000"),
        ('{"documents": [' + ",".join(['{"text": ""}'] * 10_001) + "]}", 422, "10000"),
        (" " * (MAX_BODY_BYTES + 1), 413, "Too Large"),
        ('{"documents": [], "min_score": 1.5}', 422, "min_score"),
        ('{"documents": [], "min_score": NaN}', 422, "min_score"),
        ('{"documents": [], "model": "/etc"}', 404, "no model"),
        ('{"documents": [], "model": "\\ud800"}', 422, "detail"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_unusual_requests_succeed_or_get_a_short_error(client, body, status, cause):
    response = client.post(
        "/v1/extract", content=body, headers={"Content-Type": "application/json"}
    )
    assert response.status_code == status and cause in response.text
    assert status == 200 or len(response.text) < 1000
    assert client.post("/v1/extract", json=REQUEST_BODY).is_success


def test_min_score_drops_lower_predictions_but_no_given_entity(client):
    def extract_document(document, min_score):
        body = {"documents": [document], "min_score": min_score}
        return client.post("/v1/extract", json=body).json()["documents"][0]

    (document,) = REQUEST_BODY["documents"]
    prediction = extract_document(document, 0)
    lowest = min(item["score"] for item in prediction["entities"] + prediction["relations"])
    assert prediction["relations"] and extract_document(document, lowest) == prediction
    assert extract_document(document, math.nextafter(lowest, 1))["relations"] == []
    given = [{"start": 0, "end": 6, "label": "ORG"}]
    assert len(extract_document(document | {"entities": given}, 1)["entities"]) == 1


def test_an_unknown_model_reveals_no_server_path(client, tmp_path_factory):
    response = client.post("/v1/extract", json=REQUEST_BODY | {"model": "string"})
    assert response.status_code == 404 and str(tmp_path_factory.getbasetemp()) not in response.text


def test_a_teacher_has_no_preset_and_no_attention(tmp_path):
    from pa_model.labels import LabelSet
    from pa_model.models.teachers.dictionary import DictionaryTeacher

    DictionaryTeacher(LabelSet(entities={"ORG": {"terms": ["Orsk"]}})).save(tmp_path / "teacher")
    client = create_client(Settings(home=tmp_path / "home"), tmp_path / "teacher")
    assert client.get("/v1/model").json()["preset"] is None
    entities = [{"start": 0, "end": 1, "label": "ORG"}, {"start": 2, "end": 3, "label": "ORG"}]
    relations = [{"head": 0, "tail": 1, "label": "owns"}]
    body = {"document": {"text": "A B", "entities": entities, "relations": relations}}
    assert "no attention" in client.post("/attention", json=body | {"relation_index": 0}).text
    assert client.post("/attention", json=body | {"relation_index": 1}).status_code == 422


def test_with_a_key_only_health_is_open(owns_model_directory, tmp_path):
    client = create_client(Settings(home=tmp_path, api_key="sécret:1"), owns_model_directory)
    assert client.get("/health").status_code == 200
    for path in ("/", "/docs", "/openapi.json", "/v1/model", "/label-studio/health", "/health/"):
        assert client.get(path).status_code == 401
    assert client.get("/v1/model", auth=("anyone", "wrong")).status_code == 401
    assert client.get("/v1/model", headers={"Authorization": "Basic !"}).status_code == 401
    assert client.get("/v1/model", auth=("anyone", "sécret:1")).json()["relation_labels"] == [
        "owns"
    ]
    assert client.get("/v1/model", headers={"Authorization": "Bearer sécret:1".encode()}).is_success


def test_without_a_key_only_local_hosts_are_accepted(client):
    assert client.get("/v1/model", headers={"Host": "rebound.example"}).status_code == 400


def test_the_api_follows_the_champion_unless_it_is_damaged(
    settings, registry, register_version, owns_model_directory, supplies_model_directory, caplog
):
    client = create_client(settings, "news")

    def get_model_name(**fields):
        return client.post("/v1/extract", json={**REQUEST_BODY, **fields}).json().get("model")

    assert client.post("/v1/extract", json=REQUEST_BODY).status_code == 503
    first, second, damaged = (
        register_version("news", m)
        for m in (owns_model_directory, supplies_model_directory, owns_model_directory)
    )
    registry.promote_version(first, PromotionReason.MANUAL)
    wait_until(lambda: get_model_name() == "news/1")
    registry.promote_version(second, PromotionReason.MANUAL)
    wait_until(lambda: get_model_name() == "news/2")
    assert get_model_name(model="news/1") == "news/1"

    shutil.copy(
        damaged.get_directory() / "arcloop.json", damaged.get_directory() / "model.safetensors"
    )
    registry.promote_version(damaged, PromotionReason.MANUAL)
    wait_until(lambda: "did not load" in caplog.text)
    assert get_model_name() == "news/2"


def test_metrics_count_routes_and_no_unknown_path(client):
    client.post("/v1/extract", json=REQUEST_BODY)
    client.get("/unknown")
    metrics = client.get("/metrics").text
    assert 'route="/v1/extract",status="200"' in metrics and "arcloop_documents_total{" in metrics
    assert "unknown" not in metrics
