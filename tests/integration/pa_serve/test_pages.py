"""The try page and `/docs` in Chromium, which can resolve no other host."""

import json
import os
import socket
import subprocess
import threading

import pytest
import uvicorn
from playwright.sync_api import expect
from support.commands import wait_until
from support.editor import open_browser_page

from pa_platform.settings import Settings
from pa_serve.routes import create_api

API_KEY = "test-key"
TEXT = "Norvex owns Talmar. Kelzan owns Fendor."


@pytest.fixture(scope="module")
def url(owns_model_directory, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("pages"), api_key=API_KEY)
    app = create_api(settings, str(owns_model_directory))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        yield f"http://anyone:{API_KEY}@127.0.0.1:{port}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser_page():
    expect.set_options(timeout=60_000)
    with open_browser_page() as page:
        page.set_viewport_size({"width": 375, "height": 700})
        yield page


@pytest.fixture
def page(browser_page, url):
    browser_page.unroute_all(behavior="ignoreErrors")
    browser_page.goto(url)
    return browser_page


def submit_text(page, text):
    page.fill("textarea", text)
    page.click("button")


def test_the_drawing_fits_a_phone_at_full_size(page):
    submit_text(page, TEXT * 4)
    expect(page.locator("#picture svg:visible").first).to_contain_text("owns")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    drawing = page.locator("#picture svg:visible").first
    expected_width = float(drawing.get_attribute("width"))
    assert drawing.bounding_box()["width"] == pytest.approx(expected_width, abs=1)


def test_attention_follows_the_chosen_relation(page):
    submit_text(page, TEXT)
    head = page.locator("#attention .word.head")
    expect(head).to_have_text("Norvex")
    expect(page.locator("#attention figcaption")).to_contain_text("Attention weight")
    page.locator("#picture .relation:visible text").last.click()
    expect(head).to_have_text("Kelzan")
    page.select_option("select", index=0)
    expect(head).to_have_text("Norvex")


def test_the_curl_example_returns_the_shown_response(page):
    submit_text(page, f"{TEXT} It's '$(echo x)' \\ \"<b>\"")
    expect(page.locator("#status")).to_contain_text("Found")
    command = page.locator("#curl").text_content()
    environment = os.environ | {"ARCLOOP_API_KEY": API_KEY, "NO_PROXY": "*", "no_proxy": "*"}
    output = subprocess.check_output(["sh", "-c", command], env=environment)
    assert API_KEY not in command
    assert json.loads(output) == json.loads(page.locator("#json").text_content())


def test_a_failure_replaces_the_previous_result(page):
    submit_text(page, TEXT)
    expect(page.locator("#picture")).to_be_visible()
    page.route("**/draw", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    submit_text(page, TEXT)
    expect(page.locator("#status")).to_contain_text("HTTP 502")
    expect(page.locator("#picture")).to_be_hidden()


def test_a_newer_request_aborts_a_slow_one(page):
    page.route(
        "**/draw", lambda route: None if TEXT in route.request.post_data else route.fallback()
    )
    submit_text(page, TEXT)
    expect(page.locator("#status")).to_have_text("Extracting…")
    with page.expect_event("requestfailed"):
        submit_text(page, " ")
    expect(page.locator("#status")).to_have_text("Found no entities and no relations.")


def test_the_docs_example_runs_and_the_key_is_described(page, url):
    page.goto(f"{url}/docs")
    page.click(".opblock-post .opblock-summary-control")
    page.click("button.execute")
    expect(page.locator(".live-responses-table .response .response-col_status")).to_have_text("200")
    page.click("button.authorize")
    expect(page.locator(".auth-container")).to_contain_text("Bearer")
