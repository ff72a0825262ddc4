import json

import pytest

from pa_model.formats import Notes, read


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture
def read_content(tmp_path, notes):
    """Write bytes, a string or a JSON value to a file named `name`, and read it."""

    def read_content(content, name="data.json", **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, notes=notes, **options)

    return read_content


@pytest.fixture
def list_entities():
    return lambda document: [(document.text[e.start : e.end], e.label) for e in document.entities]


@pytest.fixture
def list_relations(list_entities):
    def list_relations(document):
        texts = [text for text, _ in list_entities(document)]
        return [(texts[r.head], r.label, texts[r.tail]) for r in document.relations]

    return list_relations
