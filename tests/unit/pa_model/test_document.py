import pytest

from pa_model import Document


@pytest.mark.parametrize("fields", [{}, {"entities": []}, {"entities": [], "relations": []}])
def test_dumps_keep_absent_annotations_absent(fields):
    document = Document(text="Ada", **fields)
    assert document.model_dump() == {"text": "Ada", **fields}
    restored = Document.model_validate_json(document.model_dump_json())
    assert restored.annotated == ("entities" in fields)
    assert restored.has_relation_annotations == ("relations" in fields)


def test_the_response_schema_lists_the_fields():
    properties = Document.model_json_schema(mode="serialization")["properties"]
    assert {"text", "entities", "relations"} <= properties.keys()
