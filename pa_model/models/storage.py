"""A model's directory: self-contained, written atomically, and verified by checksums."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pa_model.atomic import check_writable, write_atomically
from pa_model.errors import StorageError
from pa_model.models.manifest import MANIFEST_FILE, Manifest, TeacherManifest, describe_damage

WEIGHTS_FILE = "model.safetensors"
ENCODER_DIRECTORY = "encoder"
MODEL_CARD_FILE = "README.md"
MODEL_CARD_MARKER = "<!-- Written by arcloop export. A later save replaces this file. -->"


def check_can_save(directory: Path) -> None:
    """Check that `directory` is writable, and is new, empty or a model, which saving replaces.

    Raises:
        StorageError: It holds other files, or cannot be written.
    """
    if directory.exists():
        names = {p.name for p in directory.iterdir()} if directory.is_dir() else {directory.name}
        names.discard("lost+found")  # At the root of a mounted volume.
        card = directory / MODEL_CARD_FILE
        if card.is_file() and MODEL_CARD_MARKER.encode() in card.read_bytes():
            names.discard(MODEL_CARD_FILE)
        if names and not (
            MANIFEST_FILE in names and names <= {MANIFEST_FILE, WEIGHTS_FILE, ENCODER_DIRECTORY}
        ):
            raise StorageError(
                f"{directory} holds something other than an arcloop model, which saving would "
                "replace; choose a new or empty directory"
            )
    check_writable(directory)


@contextmanager
def write_model_directory(directory: Path, manifest: Manifest | TeacherManifest) -> Iterator[Path]:
    """Yield an empty directory for the model's files, then add the manifest and move it in place.

    Raises:
        StorageError: See `check_can_save`.
    """
    check_can_save(directory)
    with write_atomically(directory) as staging_directory:
        staging_directory.mkdir()
        yield staging_directory
        checksums = {
            path.relative_to(staging_directory).as_posix(): _hash_file(path)
            for path in sorted(staging_directory.rglob("*"))
            if path.is_file()
        }
        content = manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=1)
        (staging_directory / MANIFEST_FILE).write_text(content, "utf-8")


def verify_checksums(directory: Path, manifest: Manifest) -> None:
    """Raise `ModelError` if a file of the model is missing or differs from the saved one."""
    for name, expected in manifest.checksums.items():
        if not (directory / name).is_file():
            raise describe_damage(directory, f"{name} is missing")
        if _hash_file(directory / name) != expected:
            raise describe_damage(directory, f"{name} does not match its checksum")


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
