"""The database of the embedded Label Studio: SQLite in the workspace, or a PostgreSQL server."""

import os
import re
import subprocess
from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from pa_model.errors import InputError, ServiceError

DATABASE_VARIABLE = "ARCLOOP_LABEL_STUDIO_DATABASE"

_SQLITE_FILE = "label_studio.sqlite3"
_POSTGRESQL_MARKER_FILE = "uses-postgresql"
# An error in parsing the URL would quote it, with its password.
_CONNECT_SCRIPT = f"""
import os, sys, psycopg
try:
    psycopg.connect(os.environ["{DATABASE_VARIABLE}"], connect_timeout=10).close()
except psycopg.ProgrammingError:
    sys.exit("the URL is malformed. Percent-encode special characters in the password")
except psycopg.Error as error:
    sys.exit(str(error).splitlines()[0])
"""


class DatabaseSettings(BaseSettings):
    """Each field is read from `ARCLOOP_<NAME>`."""

    model_config = SettingsConfigDict(env_prefix="ARCLOOP_", env_ignore_empty=True, frozen=True)

    label_studio_database: SecretStr | None = None
    """The URL of a PostgreSQL database, to use in place of SQLite."""


def prepare_database(url: SecretStr | None, data_directory: Path, interpreter_path: Path) -> None:
    """Check that Label Studio can use the database, and that it is of the workspace's kind.

    On another kind, Label Studio would start empty, as if all annotations had been deleted.

    Args:
        url: The URL of the PostgreSQL database, or None for SQLite.
        data_directory: Label Studio's directory in the workspace.
        interpreter_path: The Python of Label Studio's environment, which has the driver.

    Raises:
        InputError: `url` is not a PostgreSQL URL, or the workspace uses the other kind.
        ServiceError: PostgreSQL refuses the connection.
    """
    marker_path = data_directory / _POSTGRESQL_MARKER_FILE
    if url is None:
        if marker_path.exists():
            raise InputError(
                f"this workspace keeps its tasks in PostgreSQL, and {DATABASE_VARIABLE} is not "
                "set. Set it to that database's URL."
            )
        return
    if not re.match(r"postgres(ql)?://[^/]*/[^?]", url.get_secret_value()):
        raise InputError(
            f"{DATABASE_VARIABLE} must be a URL such as postgresql://USER:PASSWORD@HOST:5432/NAME."
        )
    if (data_directory / _SQLITE_FILE).exists():
        raise InputError(
            f"this workspace keeps its tasks in {data_directory / _SQLITE_FILE}, and "
            f"{DATABASE_VARIABLE} is set. Unset it, or export each project as JSON and give the "
            "exports to `arcloop up` in a new ARCLOOP_HOME."
        )
    process = subprocess.run(
        [interpreter_path, "-I", "-c", _CONNECT_SCRIPT],
        env=os.environ | {DATABASE_VARIABLE: url.get_secret_value()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        cause = process.stderr.strip().rpartition("\n")[2].rstrip(".")
        raise ServiceError(f"cannot connect to the database of {DATABASE_VARIABLE}: {cause}.")
    marker_path.touch()
