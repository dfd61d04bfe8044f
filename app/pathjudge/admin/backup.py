"""Back a database up to one SQLite file, and restore such a file to either kind of database."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Table, create_engine, func, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session
from sqlalchemy.pool import StaticPool

from pathjudge.db.database import Database
from pathjudge.db.migrate import HEAD, migrate, stored_format
from pathjudge.db.tables import Base, Benchmark, BenchmarkFile, Image, WorkerProcess
from pathjudge.errors import ConflictError, InputError

_ROWS_AT_ONCE, _LARGE_ROWS_AT_ONCE = 1000, 16
_LARGE = {each.__tablename__ for each in (Image, Benchmark, BenchmarkFile)}


def back_up(db: Database, path: Path) -> int:
    """One moment of the database, while work goes on. Returns the number of rows."""
    if path.exists():
        raise InputError("exists, and is never overwritten", str(path))
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with _failures_of(path):
        try:
            draft.touch(mode=0o600)
            with _opened(draft, "rw") as target, db.read() as session:
                migrate(target)
                rows = _copy(session.connection(), target)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return rows


def restore(db: Database, path: Path, stop_work: Callable[[Session], None]) -> int:
    """Into an empty database, all or nothing. ``path`` may also be another home's pathjudge.db."""
    with _failures_of(path), ExitStack() as stack:
        source = stack.enter_context(_opened(path, "ro"))
        if (found := stored_format(source)) is None:
            raise InputError("this is not a pathjudge backup", str(path))
        if found != HEAD:
            # A backup is only ever read, so a copy of it is upgraded.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "backup.db"
            with closing(_connect(path, "ro")) as old, closing(_connect(copy, "rwc")) as new:
                old.backup(new)
            migrate(source := stack.enter_context(_opened(copy, "rw")))
        with db.write() as session:
            target = session.connection()
            if any(target.scalar(select(1).select_from(table).limit(1)) for table in _tables()):
                raise ConflictError("The database is not empty. Restore into a new one.")
            rows = _copy(source, target)
            if not db.is_sqlite:
                _continue_sequences(target)
            stop_work(session)
    return rows


def _tables() -> list[Table]:
    return [table for table in Base.metadata.sorted_tables if table is not WorkerProcess.__table__]


def _copy(source: Connection, target: Connection) -> int:
    copied = 0
    for table in _tables():
        size = _LARGE_ROWS_AT_ONCE if table.name in _LARGE else _ROWS_AT_ONCE
        rows = source.execute(select(table).execution_options(yield_per=size))
        for some in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in some])
            copied += len(some)
    return copied


def _continue_sequences(target: Connection) -> None:
    for table in _tables():
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            target.execute(
                select(func.setval(sequence, func.coalesce(func.max(key), 0) + 1, False))
            )


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode={mode}", uri=True, isolation_level=None)


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Connection]:
    """In one transaction, so that a file in use is read as of one moment."""
    with closing(_connect(path, mode)) as file:
        engine = create_engine(
            "sqlite://", creator=lambda: file, poolclass=StaticPool, hide_parameters=True
        )
        with engine.begin() as connection:
            connection.execute(text("BEGIN"))
            yield connection


@contextmanager
def _failures_of(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = (
            getattr(error, "strerror", None) or str(getattr(error, "orig", error)).split("\n")[0]
        )
        raise InputError(cause, str(path)) from None
