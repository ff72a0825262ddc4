"""Caches the answers of slow models."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from pa_model.errors import StorageError

CACHE_FILE = "answers.sqlite"
MAX_ANSWERS = 2_000_000
"""Beyond this number, the oldest answers are deleted."""
_LOCK_TIMEOUT_SECONDS = 60


class AnswerCache:
    """JSON values by a hash of the query. Threads and processes may share it.

    Args:
        directory: Where the answers are stored. With None, they last as long as this object.
    """

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def get_answer(self, query: object) -> Any | None:
        """Return the stored answer to `query`, which is any JSON value, or None."""
        with self._open_database() as database:
            sql = "SELECT answer FROM answers WHERE key = ?"
            row = database.execute(sql, [_hash_query(query)]).fetchone()
        return json.loads(row[0]) if row else None

    def store_answers(self, queries: Sequence[object], answers: Sequence[object]) -> None:
        rows = zip(map(_hash_query, queries), map(json.dumps, answers), strict=True)
        with self._open_database() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)
            sql = "DELETE FROM answers WHERE rowid <= (SELECT max(rowid) FROM answers) - ?"
            database.execute(sql, [MAX_ANSWERS])

    def add_to_counter(self, name: object, amount: int) -> int:
        """Add `amount` to a counter that starts at 0, atomically, and return its new value."""
        with self._open_database() as database:
            database.execute(
                "INSERT OR IGNORE INTO answers VALUES (?, 0)", [key := _hash_query(name)]
            )
            database.execute("UPDATE answers SET answer = answer + ? WHERE key = ?", [amount, key])
            sql = "SELECT answer FROM answers WHERE key = ?"
            return int(database.execute(sql, [key]).fetchone()[0])

    def compute_answers[Query](
        self,
        model_name: str,
        queries: Sequence[Query],
        run_batch: Callable[[Sequence[Query]], Sequence[Any]],
        batch_size: int,
    ) -> list[Any]:
        """Return each query's answer. New queries are run in batches of similar length."""
        answers = {query: self.get_answer([model_name, query]) for query in set(queries)}
        missing = sorted((len(str(q)), q) for q, answer in answers.items() if answer is None)
        for batch in batched((query for _, query in missing), batch_size):
            results = run_batch(batch)
            self.store_answers([[model_name, query] for query in batch], results)
            answers.update(zip(batch, results, strict=True))
        return [answers[query] for query in queries]

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect_to_database()
                with self._connection:
                    yield self._connection
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"the teacher's cache in {self._directory or 'a temporary file'} is unusable "
                f"({error}); free some disk space, or delete {CACHE_FILE}"
            ) from error

    def _connect_to_database(self) -> sqlite3.Connection:
        if self._directory:
            self._directory.mkdir(parents=True, exist_ok=True)
        # SQLite takes an empty name for a private temporary file.
        path = self._directory / CACHE_FILE if self._directory else ""
        connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, check_same_thread=False)
        connection.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB UNIQUE, answer TEXT)")
        return connection


def _hash_query(query: object) -> bytes:
    return hashlib.sha256(json.dumps(query, sort_keys=True).encode()).digest()
