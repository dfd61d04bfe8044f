"""Which workers are alive, and what each can serve."""

import tempfile
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from pathjudge.db.database import Database, clock, insert
from pathjudge.db.tables import WorkerProcess
from pathjudge.errors import StorageError

BEAT_SECONDS = 2
SILENCE_SECONDS = 15
"""A worker that has not beaten for so long is dead."""


class Presence:
    """A heartbeat in the database, and a file lock by which this machine sees a death at once."""

    def __init__(self, db: Database, *, is_command: bool) -> None:
        self.id = uuid.uuid4().hex
        self._db, self._is_command = db, is_command
        self._lock = FileLock(_lock_path(self.id), thread_local=False)
        self._lock.acquire()
        self._last_beat = self._steady_since = time.monotonic()
        self._standing = [self.id]

    def beat(self, queues: Iterable[str]) -> None:
        with self._db.write() as session:
            news = {"queues": sorted(queues), "seen_at": clock(session)}
            row = insert(session, WorkerProcess).values(
                id=self.id, is_command=self._is_command, **news
            )
            session.execute(row.on_conflict_do_update(index_elements=["id"], set_=news))
        if time.monotonic() - self._last_beat > 3 * BEAT_SECONDS:
            self._steady_since = time.monotonic()
        self._last_beat = time.monotonic()

    def living(self, session: Session) -> Sequence[WorkerProcess]:
        """The living workers. The dead are forgotten."""
        # Whatever kept us from beating, such as a database outage, may have kept the others too.
        now = time.monotonic()
        steady = now - self._steady_since > SILENCE_SECONDS and now - self._last_beat < BEAT_SECONDS
        living = []
        for worker, silence in session.execute(
            select(WorkerProcess, clock(session) - WorkerProcess.seen_at)
        ).all():
            if worker.id != self.id and (
                _died_here(worker.id) or (steady and silence > SILENCE_SECONDS)
            ):
                session.execute(delete(WorkerProcess).filter_by(id=worker.id))
                if _died_here(worker.id):
                    _lock_path(worker.id).unlink(missing_ok=True)
            else:
                living.append(worker)
        self._standing = sorted({self.id} | {each.id for each in living if not each.is_command})
        return living

    def share(self, queues: Iterable[str]) -> set[str]:
        """This worker's part, when the queues are dealt out among the standing workers."""
        standing = self._standing
        return set(sorted(queues)[standing.index(self.id) :: len(standing)])

    def leave(self) -> None:
        # Without the row, or with the lock free, others take over at once.
        with suppress(StorageError), self._db.write() as session:
            session.execute(delete(WorkerProcess).filter_by(id=self.id))
        self._lock.release()
        _lock_path(self.id).unlink(missing_ok=True)


def served_queues(session: Session) -> set[str]:
    return {name for worker in beating(session) for name in worker.queues}


def worker_is_here(session: Session) -> bool:
    return any(_lock_path(w.id).exists() and not _died_here(w.id) for w in beating(session))


def beating(session: Session) -> Sequence[WorkerProcess]:
    recent = WorkerProcess.seen_at > clock(session) - SILENCE_SECONDS
    return session.scalars(select(WorkerProcess).where(recent)).all()


def _lock_path(worker_id: str) -> Path:
    return Path(tempfile.gettempdir()) / f"pathjudge-worker-{worker_id}.lock"


def _died_here(worker_id: str) -> bool:
    path = _lock_path(worker_id)
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            pass
    except OSError:
        # Still held (filelock's Timeout is an OSError), or another user's file.
        return False
    return True
