"""Translates the exceptions of MLflow and its stores into errors that users can act on."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from pa_model.errors import ArcloopError, ServiceError, StorageError

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")
_DAMAGED_DATABASE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def translate_mlflow_errors() -> Iterator[None]:
    """Raise StorageError if local storage fails in the block, and ServiceError if MLflow does."""
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        raise _translate_error(error) from None


def make_damaged_database_error(cause: object) -> StorageError:
    return StorageError(
        f"mlflow/mlflow.db in the workspace is damaged: {cause}. Restore it from a backup, or "
        "rename it to start an empty registry. The saved models are the directories "
        "mlflow/artifacts/*/artifacts/model/data/model, which commands accept as MODEL."
    )


def _translate_error(error: BaseException) -> ArcloopError:
    from requests import RequestException

    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, sqlite3.Error):
        cause = cause.__cause__ or cause.__context__
    if getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGED_DATABASE_CODES:
        return make_damaged_database_error(cause)
    if cause or (isinstance(error, OSError) and not isinstance(error, RequestException)):
        return StorageError(
            f"MLflow cannot use its storage: {cause or error}. Check the free space and the "
            "permissions of ARCLOOP_HOME."
        )
    return ServiceError(
        f"cannot use MLflow: {_URL_CREDENTIALS.sub('', str(error))}\n"
        "Check the server at MLFLOW_TRACKING_URI, or unset it to keep runs in the workspace."
    )
