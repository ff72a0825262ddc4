"""Label Studio's editor in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# No name resolves, so neither the browser nor a page can call out.
_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

_GET_WORD_BOX_SCRIPT = """word => {
    const walker = document.createTreeWalker(document.querySelector(".lsf-htx-richtext"), 4);
    while (walker.nextNode()) {
        const start = walker.currentNode.data.indexOf(word);
        if (start < 0) continue;
        const range = document.createRange();
        range.setStart(walker.currentNode, start);
        range.setEnd(walker.currentNode, start + word.length);
        return range.getBoundingClientRect().toJSON();
    }
}"""


@contextmanager
def open_browser_page():
    executable = shutil.which("chromium")
    assert executable, "the browser tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1300, "height": 620})
        page.set_default_timeout(60_000)
        yield page
        browser.close()


class Editor:
    def __init__(self, page, url, login):
        self.page, self.url = page, url
        page.goto(f"{url}/user/login/")
        page.fill("#email", login.email)
        page.fill("#password", login.password)
        page.click("button[type=submit]")
        page.wait_for_url(lambda page_url: "/user/login" not in page_url)

    @property
    def spans(self):
        return self.page.locator(".htx-highlight")

    @property
    def relations(self):
        return self.page.locator("svg.relations-overlay text")

    def label_all_tasks(self, project_id):
        """Enter the label stream, and return the id of its first task."""
        self.page.goto(f"{self.url}/projects/{project_id}/data")
        with self.page.expect_response(lambda response: "id=next_task" in response.url) as response:
            self.page.get_by_text("Label All Tasks").click()
        return response.value.json()["id"]

    def import_file(self, project_id, path):
        """Import each line of a text file as a task, through the import dialog."""
        self.page.goto(f"{self.url}/projects/{project_id}/data/import")
        self.page.set_input_files("input[type=file]", path)
        self.page.get_by_label("List of tasks").check()
        with self.page.expect_response(lambda response: "/reimport" in response.url):
            self.page.get_by_role("button", name="Finish import").click()

    def open_task(self, project_id, task_id):
        self.page.goto(f"{self.url}/projects/{project_id}/data?task={task_id}")
        self.page.wait_for_selector(".lsf-htx-richtext")

    def draw_span(self, label, word):
        self.page.locator(".lsf-label", has_text=label).first.click()
        box = self.page.evaluate(_GET_WORD_BOX_SCRIPT, word)
        middle = box["y"] + box["height"] / 2
        self.page.mouse.move(box["left"] + 1, middle)
        self.page.mouse.down()
        self.page.mouse.move(box["right"] - 1, middle, steps=4)
        self.page.mouse.up()

    def show_relations(self):
        self.page.locator(".lsf-panel-tabs__tab:visible", has_text="Relations").click()

    def relabel_relation(self, index, label):
        self.show_relations()
        item = self.page.locator(".lsf-relations__item").nth(index)
        item.hover()
        item.get_by_label("Show Relation Labels").click()
        item.locator(".lsf-relation-meta button").click()
        self.page.get_by_role("option", name=label).click()

    def submit_annotation(self):
        def is_submission(response):
            return "/annotations" in response.url and response.request.method in ("POST", "PATCH")

        with self.page.expect_response(is_submission) as saved:
            self.page.click("button[name=submit]")
        assert saved.value.ok
        return saved.value.json()
