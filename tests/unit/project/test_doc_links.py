"""Every relative link, image and anchor in the Markdown pages has a target."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from support.docs import PAGE_PATHS, parse_page


def list_anchors(path):
    """Return the anchors that GitHub generates for the headings of `path`."""
    tokens = parse_page(path)
    headings = [
        "".join(child.content for child in tokens[index + 1].children)
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_broken_links(page_path):
    inline_tokens = [child for token in parse_page(page_path) for child in token.children or []]
    links = [token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens]
    return [link for link in links if link and not has_target(page_path, link)]


def has_target(page_path, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    path = page_path.parent / unquote(url.path) if url.path else page_path
    return path.exists() and (not url.fragment or unquote(url.fragment) in list_anchors(path))


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_links_have_targets(page_path):
    assert find_broken_links(page_path) == []


def test_missing_files_and_anchors_are_detected(tmp_path):
    page_path = tmp_path / "page.md"
    page_path.write_text(
        "# The `up` command's port\n"
        "[a](#the-up-commands-port) [b](page.md#absent) ![c](absent.png) `[d](code.md)`\n"
    )
    assert find_broken_links(page_path) == ["page.md#absent", "absent.png"]
