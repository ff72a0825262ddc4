"""The ways to name a model: a directory, a label file, `name`, `name@alias` or `name/version`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pa_model.errors import InputError, ModelError
from pa_model.labels import is_label_file
from pa_model.models.manifest import MANIFEST_FILE

CHAMPION = "champion"
_NAME = r"\w[\w.-]{0,99}"
_REFERENCE = re.compile(rf"(?P<name>{_NAME})(?:@(?P<alias>[\w-]+)|/(?P<version>[0-9]{{1,9}}))?")


@dataclass(frozen=True)
class ModelReference:
    """A registered model: one version of it, or whichever version an alias points at."""

    name: str
    alias: str = CHAMPION
    version: int | None = None

    @classmethod
    def parse_text(cls, text: str) -> Self:
        """Parse `name`, `name@alias` or `name/version`. Raise ModelError for other text."""
        match = _REFERENCE.fullmatch(text)
        if not match:
            raise ModelError(
                f"there is no model {text!r}. Give a model's directory, its registered name, "
                "name@alias, name/version or a label file."
            )
        version = int(match["version"]) if match["version"] else None
        return cls(match["name"], match["alias"] or CHAMPION, version)

    def __str__(self) -> str:
        return (
            f"{self.name}@{self.alias}" if self.version is None else f"{self.name}/{self.version}"
        )


def validate_model_name(name: str) -> str:
    """Return `name`, or raise InputError if it is not a valid registered name."""
    if not re.fullmatch(_NAME, name):
        raise InputError(
            f"{name!r} cannot name a model. Use up to 100 letters, digits, '.', '_' and '-', "
            "starting with a letter or digit."
        )
    return name


def derive_model_name(title: str) -> str:
    """Return a valid model name for a project title or a file name."""
    return "-".join(re.findall(r"\w+", title.lower()))[:80] or "project"


def is_model_path(reference: str) -> bool:
    """Return whether `reference` is a path. An unrelated directory may have a model's name."""
    path = Path(reference)
    has_model = any(path.glob("*.safetensors")) or (path / MANIFEST_FILE).exists()
    return is_label_file(path) or (
        path.is_dir() and (has_model or not _REFERENCE.fullmatch(reference))
    )
