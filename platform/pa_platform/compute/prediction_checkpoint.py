"""Stores the predictions of an unfinished `arcloop predict`, so that a rerun resumes it."""

import fcntl
import hashlib
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from pa_model.atomic import translate_os_errors
from pa_model.document import Document
from pa_model.errors import StorageError

logger = logging.getLogger(__name__)

_DIGEST_LENGTH = 32


class PredictionCheckpoint:
    """A file with one line for each record, in order: two digests, and the prediction.

    The first digest covers the settings and the input record, so a prediction is reused only for
    the same model and input. The second covers the prediction, which a crash may have damaged.
    """

    def __init__(self, file: BinaryIO, settings_hash: str) -> None:
        self._file = file
        self._settings_hash = settings_hash.encode()
        self._pending_digests: deque[bytes] = deque()

    def skip_predicted(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Consume the leading `documents` that are stored, and return the others."""
        remaining = iter(documents)
        offset = stored_count = 0
        for document in remaining:
            line = self._file.readline()
            if line != _build_line(self._hash_input(document), line[2 * _DIGEST_LENGTH :]):
                remaining = chain([document], remaining)
                break
            offset += len(line)
            stored_count += 1
        self._file.seek(offset)
        self._file.truncate()
        if stored_count:
            logger.info("Resuming after %s predicted records.", f"{stored_count:,}")
        return self._record_digests(remaining)

    def store_predictions(self, predictions: Iterable[Document]) -> None:
        """Append the predictions for the documents that `skip_predicted` returned, in order."""
        for prediction in predictions:
            content = f"{prediction.to_json()}\n".encode()
            self._file.write(_build_line(self._pending_digests.popleft(), content))
            self._file.flush()

    def read_predictions(self) -> Iterator[Document]:
        self._file.seek(0)
        return (Document.model_validate_json(line[2 * _DIGEST_LENGTH :]) for line in self._file)

    def _record_digests(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            self._pending_digests.append(self._hash_input(document))
            yield document

    def _hash_input(self, document: Document) -> bytes:
        return _hash_bytes(self._settings_hash + document.to_json().encode())


@contextmanager
def open_checkpoint(output: Path, settings_hash: str) -> Iterator[PredictionCheckpoint]:
    """Yield the checkpoint for `output`. It is a hidden file, which is deleted on success.

    Args:
        output: The file or directory that the predictions are for.
        settings_hash: Identifies the model and every option that changes its predictions.

    Raises:
        StorageError: The checkpoint cannot be written, or another process is using it.
    """
    output = output.resolve()
    path = output.parent / f".arcloop-{_hash_bytes(os.fsencode(output.name)).decode()}.partial"
    with translate_os_errors(output):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        with path.open("r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StorageError(
                    f"another `arcloop predict` is writing {output}. Choose another path."
                ) from None
            try:
                yield PredictionCheckpoint(file, settings_hash)
            except BaseException:
                if path.stat().st_size:
                    logger.info("The predictions so far are kept. Run the command again to resume.")
                else:
                    path.unlink()
                raise
            path.unlink()


def _build_line(input_digest: bytes, content: bytes) -> bytes:
    return input_digest + _hash_bytes(content) + content


def _hash_bytes(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH].encode()
