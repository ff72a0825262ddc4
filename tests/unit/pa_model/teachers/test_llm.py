"""The LLM teacher against a mock endpoint, for replies that a real model gives only by chance."""

import json
import logging
import threading
import traceback
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.tagging import NEWS, get_annotations, join_documents, make_document

from pa_model import Document
from pa_model.errors import InputError, ServiceError
from pa_model.labels import LabelSet, read_label_file
from pa_model.models.teachers.creation import create_teacher

API_KEY = "test-key-5f1c9"
KEY_VARIABLE = "TEST_LLM_KEY"
OWNERSHIP = NEWS[0]
LABELS = {
    "entities": {"ORG": "a company", "PER": None, "LOC": None},
    "relations": {
        "owns": {"head": "ORG", "tail": "ORG", "template": "{head} owns {tail}."},
        "works_for": {"head": "PER", "tail": "ORG"},
        "based_in": None,
    },
}


def make_answer(entities=(), relations=()):
    return json.dumps(
        {
            "entities": [{"text": text, "label": label} for text, label in entities],
            "relations": [{"head": h, "label": label, "tail": t} for h, label, t in relations],
        }
    )


def make_completion(content, finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return 200, {}, json.dumps({"choices": [choice]})


def make_error(status, body="{}", **headers):
    return status, {"retry-after-ms": "1"} | headers, body


OWNERSHIP_ANSWER = make_answer([("Norvex", "ORG"), ("Talmo", "ORG")], [("Norvex", "owns", "Talmo")])
OWNERSHIP_COMPLETION = make_completion(OWNERSHIP_ANSWER)


class ChatRequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append(dict(self.headers))
        if response := self.server.respond(body["messages"][-1]["content"]):
            status, headers, text = response
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def start_server():
    with ExitStack() as stack:

        def start_chat_server():
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), ChatRequestHandler))
            server.url = f"http://127.0.0.1:{server.server_port}/v1"
            server.bodies, server.headers = [], []
            server.respond = lambda question: OWNERSHIP_COMPLETION
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start_chat_server


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def make_teacher(server, tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, API_KEY)

    def make_llm_teacher(labels=LABELS, **settings):
        defaults = {"url": server.url, "model": "mock", "api_key_variable": KEY_VARIABLE}
        label_set = LabelSet(**labels, teacher=defaults | settings)
        return create_teacher(label_set, cache_directory=tmp_path / "cache")

    return make_llm_teacher


def list_entities(document):
    return [(entity.start, entity.text, entity.label) for entity in document.entities]


def test_a_request_has_the_labels_the_schema_and_the_parameters(server, make_teacher):
    (predicted,) = make_teacher(parameters={"temperature": 0}).extract([OWNERSHIP.text])
    assert get_annotations(predicted) == get_annotations(OWNERSHIP)
    (body,) = server.bodies
    assert (body["model"], body["temperature"]) == ("mock", 0)
    assert "- ORG: a company\n- PER\n" in body["messages"][0]["content"]
    assert "- owns: HEAD owns TAIL; the head is ORG" in body["messages"][0]["content"]
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    assert fields["entities"]["items"]["properties"]["label"]["enum"] == ["ORG", "PER", "LOC"]


def test_strings_are_aligned_and_unsupported_items_are_dropped(server, make_teacher):
    entities = [("ada  LIND", "PER"), ("Brix", "ORG"), ("Talmo", "ORG"), ("Zorp", "ORG")]
    entities += [("Nor", "ORG"), ("Oslo", "CITY"), ("", "ORG"), ("Talmo", "LOC"), ("北京", "LOC")]
    relations = [("Ada Lind", "works_for", "Brix"), ("Brix", "owns", "Talmo")] * 2
    relations += [("Ada Lind", "owns", "Brix"), ("Zorp", "owns", "Brix"), ("Brix", "sued", "Talmo")]
    answer = f"<think>{{}}</think>```json\n{make_answer(entities, relations)}\n```"
    server.respond = lambda question: make_completion(answer)
    text = "😀 Ada Lind of Brix left Norvex in Oslo. Brix owns Talmo. 在北京市"
    (predicted,) = make_teacher().extract([text])
    assert list_entities(predicted) == [
        (2, "Ada Lind", "PER"),
        (14, "Brix", "ORG"),
        (40, "Brix", "ORG"),
        (50, "Talmo", "ORG"),
        (58, "北京", "LOC"),
    ]
    relations = [(r.head, r.label, r.tail) for r in predicted.relations]
    assert relations == [(0, "works_for", 1), (2, "owns", 3)]


def test_a_long_document_is_sent_in_passages_and_merged(server, make_teacher):
    filler = Document(text=" ".join(f"Sales rose by {n} percent." for n in range(50)))
    document = join_documents([OWNERSHIP, filler] * 4)
    (predicted,) = make_teacher().extract([document.text])
    assert get_annotations(predicted) == get_annotations(document)
    assert max(len(b["messages"][-1]["content"].split()) for b in server.bodies) <= 256


def test_given_entities_are_kept_and_linked(server, make_teacher):
    given = make_document("Norvex owns Talmo.", [("Talmo", "ORG"), ("Norvex", "ORG")])
    (predicted,) = make_teacher().extract([given], keep_entities=True)
    assert list_entities(predicted) == [(12, "Talmo", "ORG"), (0, "Norvex", "ORG")]
    assert [(r.head, r.tail) for r in predicted.relations] == [(1, 0)]
    assert '{"text": "Talmo", "label": "ORG"}' in server.bodies[0]["messages"][-1]["content"]


def test_a_label_set_without_relations_asks_only_for_entities(server, make_teacher):
    server.respond = lambda _: make_completion('{"entities": [{"text": "Talmo", "label": "ORG"}]}')
    (predicted,) = make_teacher({"entities": ["ORG"]}).extract([OWNERSHIP.text])
    assert list_entities(predicted) == [(12, "Talmo", "ORG")]
    assert "relation" not in json.dumps(server.bodies).lower()


def test_examples_are_complete_annotations_that_cover_the_labels(server, make_teacher):
    entities_only = Document(text="Brix fell.", entities=[{"start": 0, "end": 4, "label": "ORG"}])
    annotations = [entities_only, *[NEWS[2]] * 8, NEWS[0], NEWS[1]]
    teacher = make_teacher(examples=2)
    teacher.with_annotations(annotations).extract(["Zorp grew."])
    _, *examples, _ = (message["content"] for message in server.bodies[0]["messages"])
    assert examples[::2] == [NEWS[1].text, NEWS[0].text]
    assert json.loads(examples[3]) == json.loads(OWNERSHIP_ANSWER)
    teacher.with_annotations([*annotations, *NEWS]).extract(["Zorp grew."])
    assert len(server.bodies) == 1
    teacher.extract(["Zorp grew."])
    assert len(server.bodies[1]["messages"]) == 2


def test_answers_are_cached_across_teachers_and_blank_text_is_not_sent(server, make_teacher):
    texts = [OWNERSHIP.text, " \n", OWNERSHIP.text]
    assert make_teacher().extract(texts) == make_teacher(max_requests=0).extract(texts)
    assert len(server.bodies) == 1
    make_teacher(model="other").extract(texts)
    assert len(server.bodies) == 2


def test_the_request_limit_holds_across_teachers_and_keeps_the_answers(server, make_teacher):
    texts = [f"Norvex owns Talmo {n}." for n in range(9)]
    for _ in range(2):
        with pytest.raises(ServiceError, match="limit of 5 requests a day"):
            make_teacher(max_requests=5).extract(texts)
    assert len(server.bodies) == 5
    make_teacher(max_requests=9).extract(texts)
    assert len(server.bodies) == 9


@pytest.mark.parametrize("status", [429, 503])
def test_a_transient_error_is_retried(status, server, make_teacher):
    responses = iter([make_error(status), make_error(status), OWNERSHIP_COMPLETION])
    server.respond = lambda question: next(responses)
    assert make_teacher().extract([OWNERSHIP.text])[0].relations


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (make_error(429), "HTTP 429.*max_concurrent_requests"),
        (make_error(500, f"bad header {API_KEY}"), r"HTTP 500: 'bad header \*\*\*'"),
        (make_error(401, f"wrong key {API_KEY[:9]}"), f"HTTP 401; .* in {KEY_VARIABLE}"),
        (make_error(404), "HTTP 404.*`model`"),
        (make_error(400, "unknown field"), "HTTP 400: 'unknown field'"),
        ((200, {}, f"<html>{API_KEY}\x1b</html>"), r"\*\*\*\\x1b.*not a chat completion"),
        ((200, {}, '{"choices": []}'), "not a chat completion"),
        (make_completion(None), "empty or was refused"),
        (make_completion("There are no entities."), "not JSON"),
        (make_completion("{}"), "not JSON"),
        (make_completion('{"entities": []}'), "no field `relations`"),
        (make_completion(make_answer(), "length"), "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_raised_without_the_key_and_is_not_cached(
    response, message, server, make_teacher, caplog
):
    caplog.set_level(logging.DEBUG)
    server.respond = lambda question: response
    with pytest.raises(ServiceError, match=message) as raised:
        make_teacher().extract([OWNERSHIP.text])
    assert API_KEY[:9] not in "".join(traceback.format_exception(raised.value)) + caplog.text
    server.respond = lambda question: OWNERSHIP_COMPLETION
    assert make_teacher().extract([OWNERSHIP.text])[0].relations


def test_a_timeout_names_its_setting(server, make_teacher, monkeypatch):
    monkeypatch.setattr("pa_model.models.teachers.llm.client.MAX_RETRIES", 1)
    finished = threading.Event()
    server.respond = lambda question: finished.wait(60) and None
    with pytest.raises(ServiceError, match=r"timed out 2 times after 0\.1 s.*timeout_seconds"):
        make_teacher(timeout_seconds=0.1).extract([OWNERSHIP.text])
    finished.set()


def test_a_failed_connection_does_not_count_toward_the_limit(server, make_teacher, monkeypatch):
    monkeypatch.setattr("pa_model.models.teachers.llm.client.MAX_RETRIES", 0)
    server.respond = lambda question: None
    with pytest.raises(ServiceError, match="start the server"):
        make_teacher(max_requests=1).extract([OWNERSHIP.text])
    server.respond = lambda question: OWNERSHIP_COMPLETION
    assert make_teacher(max_requests=1).extract([OWNERSHIP.text])[0].relations


def test_a_malformed_reply_is_requested_once_more(server, make_teacher):
    responses = iter([make_completion("Sure!"), OWNERSHIP_COMPLETION])
    server.respond = lambda question: next(responses)
    assert make_teacher().extract([OWNERSHIP.text])[0].relations


def test_one_unusable_reply_leaves_only_its_document_unannotated(server, make_teacher, caplog):
    server.respond = lambda text: make_completion("No." if "Zorp" in text else OWNERSHIP_ANSWER)
    failed, predicted = make_teacher().extract([Document(id=7, text="Zorp grew."), OWNERSHIP.text])
    assert json.loads(failed.to_json()) == {"id": 7, "text": "Zorp grew.", "uncertainty": 1.0}
    assert "No prediction for 'Zorp grew.'" in caplog.text
    assert predicted.relations


def test_an_unusable_reply_leaves_given_entities_without_relation_annotations(server, make_teacher):
    server.respond = lambda text: make_completion("No." if "sued" in text else OWNERSHIP_ANSWER)
    failed, _ = make_teacher().extract([NEWS[2], OWNERSHIP], keep_entities=True)
    assert (len(failed.entities), failed.uncertainty) == (2, 1)
    assert not failed.has_relation_annotations


def test_a_model_that_never_follows_the_schema_is_stopped_early(server, make_teacher):
    server.respond = lambda question: make_completion("No.")
    with pytest.raises(ServiceError, match="no usable reply"):
        make_teacher(max_concurrent_requests=1).extract(f"Text {n}" for n in range(400))
    assert len(server.bodies) < 200


def test_the_key_goes_only_to_the_endpoint(
    server, start_server, make_teacher, monkeypatch, tmp_path
):
    other_server = start_server()
    monkeypatch.setenv("HTTP_PROXY", other_server.url)
    monkeypatch.setenv("OPENAI_BASE_URL", other_server.url)
    teacher = make_teacher()
    teacher.extract([OWNERSHIP.text])
    assert server.headers[0]["authorization"] == f"Bearer {API_KEY}"
    teacher.save(tmp_path / "model")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) >= 2
    assert not any(API_KEY.encode() in path.read_bytes() for path in files)
    server.respond = lambda question: make_error(307, location=other_server.url)
    with pytest.raises(ServiceError, match="HTTP 307"):
        teacher.extract(["Zorp grew."])
    assert not other_server.bodies


def test_variables_for_another_endpoint_are_not_sent(server, make_teacher, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", API_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {API_KEY}")
    make_teacher(api_key_variable=None).extract([OWNERSHIP.text])
    assert API_KEY not in str(server.headers)
    assert "authorization" not in str(server.headers).lower()


@pytest.mark.parametrize("value", ["", "two\nlines"])
def test_an_invalid_key_is_rejected_before_any_request(value, server, make_teacher, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, value)
    with pytest.raises(InputError, match=KEY_VARIABLE):
        make_teacher().extract([OWNERSHIP.text])
    assert not server.bodies


@pytest.mark.parametrize("field", ["url", "api_key_variable"])
def test_a_key_in_the_label_file_is_rejected_without_being_shown(field, server, tmp_path):
    values = {"url": server.url.replace("//", f"//user:{API_KEY}@"), "api_key_variable": API_KEY}
    teacher = {"url": server.url, "model": "mock", field: values[field]}
    (tmp_path / "labels.yaml").write_text(json.dumps(LABELS | {"teacher": teacher}))
    with pytest.raises(InputError, match=f"{field}: .*environment variable") as raised:
        read_label_file(tmp_path / "labels.yaml")
    assert API_KEY not in "".join(traceback.format_exception(raised.value))
