"""The base class of the JSON files in a project's directory."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pa_model.errors import StorageError

FORMAT_VERSION = 2
"""Version 1 is arcloop 0.1's, whose files have no `format_version` field."""


class DamagedRecordError(StorageError):
    """A file is not valid JSON, or does not match its schema."""


class StoredRecord(BaseModel):
    """A file that has one writer at a time, and is replaced atomically."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    FILE_NAME: ClassVar[str]

    format_version: int = FORMAT_VERSION

    @classmethod
    def read_file(cls, directory: Path) -> Self:
        """Read the record. No error quotes the file's content, which may hold a secret.

        Raises:
            FileNotFoundError: The file does not exist.
            DamagedRecordError: The file is damaged.
            StorageError: The file is unreadable, or a newer arcloop wrote it.
        """
        path = directory / cls.FILE_NAME
        content = read_json_object(path)
        version = content.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise StorageError(
                f"{path} has format version {version}, and this arcloop reads up to version "
                f"{FORMAT_VERSION}. Upgrade arcloop."
            )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise DamagedRecordError(f"{path} is damaged: {field} is invalid.") from None


def read_json_object(path: Path) -> dict[str, object]:
    """Read a JSON object, with the errors of `StoredRecord.read_file`."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StorageError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise DamagedRecordError(f"{path} is damaged: it is not a JSON object.")
    return content
