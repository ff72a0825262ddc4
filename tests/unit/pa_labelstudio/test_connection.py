import pytest
from support.fake_label_studio import PROJECT_UID, make_connection
from support.fake_project_client import FakeProjectClient

from pa_labelstudio.labeling_config import Label, LabelKind, build_config, parse_config
from pa_labelstudio.projects.connect import _choose_name, parse_server_url
from pa_labelstudio.projects.connection import LabelRename
from pa_model.errors import InputError


def get_renamed_labels(renames, version_number, current_labels):
    connection = make_connection(
        renames=[
            LabelRename(old=Label(LabelKind.RELATION, old), new_name=new, last_version=3)
            for old, new in renames
        ]
    )
    config = parse_config(build_config(["ORG"], [current_labels]))
    renamed = connection.get_renamed_labels(f"news/{version_number}", config)
    return {label.name: name for label, name in renamed.items()}


@pytest.mark.parametrize(
    ("renames", "version_number", "current_labels", "expected"),
    [
        (["ab", "bc"], 1, "c", {"a": "c", "b": "c"}),
        (["ab", "ba"], 1, "a", {"b": "a"}),
        (["ab"], 4, "b", {"a": "b"}),
        (["ab"], 3, "ab", {"a": "b"}),
        (["ab"], 4, "ab", {}),
        (["at", "ba", "tb"], 3, "ab", {"a": "b", "b": "a", "t": "b"}),
        (["at", "ba", "tb"], 4, "ab", {"t": "b"}),
    ],
)
def test_renames_apply_to_the_versions_that_know_the_old_name(
    renames, version_number, current_labels, expected
):
    assert get_renamed_labels(renames, version_number, current_labels) == expected


def test_a_clone_on_another_server_is_another_project(loop):
    info, staging_url = FakeProjectClient().project, "http://staging.example:9"
    assert info.uid == PROJECT_UID
    assert _choose_name(loop.store, "http://localhost:9", info, None) == "news"
    assert _choose_name(loop.store, staging_url, info, None) == "news-3"
    with pytest.raises(InputError, match=r"belongs to the project 'News' at http://127\.0\.0\.1:9"):
        _choose_name(loop.store, staging_url, info, "news")


def test_a_server_url_is_taken_from_a_page_url():
    assert parse_server_url("localhost:8080/ls/projects/7/data?tab=1") == "http://localhost:8080/ls"
    for text in ("ftp://host", "http://host:port", "http://lead:hunter2@host"):
        with pytest.raises(InputError) as error:
            parse_server_url(text)
        assert "hunter2" not in str(error.value)
