from pathlib import Path

import pytest

from pa_model.atomic import check_writable, write_atomically
from pa_model.errors import StorageError


def write_directory(path, **contents):
    with write_atomically(path) as temporary_path:
        temporary_path.mkdir()
        for name, content in contents.items():
            (temporary_path / name).write_text(content)


def read_directory(path):
    return {entry.name: entry.read_text() for entry in path.iterdir()}


def test_a_directory_is_replaced_without_renaming_it(tmp_path):
    """A mount point cannot be renamed, so the inode must stay."""
    path = tmp_path / "model"
    write_directory(path, weights="old", stale="old")
    inode = path.stat().st_ino
    write_directory(path, weights="new")
    assert (read_directory(path), path.stat().st_ino) == ({"weights": "new"}, inode)
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_replacement_restores_the_directory(tmp_path, monkeypatch):
    write_directory(tmp_path, weights="old")
    rename = Path.rename

    def rename_or_fail(source, destination):
        if source.name == "manifest":
            raise OSError(28, "No space left on device")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", rename_or_fail)
    with pytest.raises(StorageError, match="No space left"):
        write_directory(tmp_path, weights="new", manifest="new")
    assert read_directory(tmp_path) == {"weights": "old"}


def test_checking_a_path_creates_nothing(tmp_path):
    check_writable(tmp_path / "new" / "out.jsonl")
    check_writable(tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["file/out.jsonl", "x" * 300])
def test_an_unwritable_path_is_rejected(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="cannot be written"):
        check_writable(tmp_path / name)
