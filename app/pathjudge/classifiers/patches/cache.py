"""What models have computed, under keys made of content, so that nothing stale is ever found."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pathjudge.errors import StorageError

_WAIT_SECONDS = 120


class Cache:
    """One SQLite file. It is no part of the database: deleting it loses only time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, shelf: str, key: str) -> bytes | None:
        query = "SELECT value FROM entries WHERE key = ?"
        row = self._connection.execute(query, [_key(shelf, key)]).fetchone()
        return row[0] if row else None

    def put(self, shelf: str, entries: Mapping[str, bytes]) -> None:
        rows = [(_key(shelf, key), value) for key, value in entries.items()]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)


def missing(keys: Sequence[str], find: Callable[[str], object]) -> list[int]:
    """The position of each key for which ``find`` gives None, the first time that it occurs."""
    firsts = {key: at for at, key in reversed(list(enumerate(keys)))}
    return sorted(at for key, at in firsts.items() if find(key) is None)


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    path = folder / "patches.db"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"The cache {folder} cannot be made: {error.strerror}") from None
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)"
            )
            yield Cache(connection)
    except sqlite3.Error as error:
        raise StorageError(
            f"The cache {path} cannot be used ({error}). Delete it, or choose another with --cache."
        ) from None


def _key(shelf: str, key: str) -> bytes:
    """Both are SHA-256 digests."""
    return bytes.fromhex(shelf + key)
