"""A worker's share of the slides: which it can take, and one slide from claim to files."""

import asyncio
import contextvars
import glob
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dbos import DBOS
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.files import fingerprint
from pathjudge.classifiers.slides.jobs import (
    ACTIVE_JOB,
    JobState,
    Order,
    can_reach,
    claim_job,
    held_job,
)
from pathjudge.classifiers.slides.tiling import Embedding
from pathjudge.db.database import Database
from pathjudge.db.tables import SlideJob
from pathjudge.errors import InputError, StorageError
from pathjudge.worker.queues import Queues

if TYPE_CHECKING:
    from pathjudge.inference.encoder_weights import EncoderWeights

T = TypeVar("T")
log = logging.getLogger(__name__)

_REPORT_SECONDS = 1
# By then DBOS has recorded the end of a workflow, and its queue has room again.
_SETTLE_SECONDS = 0.05
# What a worker lacked, such as a download or a mount, may have come by then.
_ABSTAIN_SECONDS = 600


class _StoppedError(Exception):
    """The worker is going, or the slide is no longer its own."""


class _UnableError(Exception):
    """This worker cannot embed the slide, though another may."""


class SlideDesk:
    """One slide at a time, with the last encoder kept loaded while there are more."""

    def __init__(self, db: Database, queues: Queues, *, is_command: bool) -> None:
        self._db, self._queues, self._is_command = db, queues, is_command
        self._weights: EncoderWeights | None = None
        self._busy = threading.Lock()
        self._stopping = threading.Event()

    def lend(self, weights: "EncoderWeights") -> None:
        """What a command has loaded to check it need not be loaded again."""
        self._weights = weights

    def servable(self) -> set[str]:
        """The queues whose first slide this worker can reach."""
        oldest = select(func.min(SlideJob.id)).where(SlideJob.state.in_(ACTIVE_JOB))
        firsts = select(SlideJob).where(SlideJob.id.in_(oldest.group_by(SlideJob.queue)))
        with self._db.read() as session:
            jobs = session.scalars(firsts).all()
        if not jobs:
            self._weights = None
        return {job.queue for job in jobs if can_reach(job)}

    def stop(self, *, seconds: float) -> None:
        """Wait so long for the slide in hand to be handed back."""
        self._stopping.set()
        if self._busy.acquire(timeout=seconds):
            self._busy.release()

    async def turn(self, job_id: int, turn: int) -> None:
        """The body of a slide's workflow."""
        loop = asyncio.get_running_loop()
        try:
            queue = await loop.run_in_executor(None, self._work, job_id, turn)
        except _UnableError:
            # DBOS cannot stop listening to a queue, but takes no more while this turn lasts.
            await asyncio.sleep(_ABSTAIN_SECONDS)
        except (_StoppedError, StorageError):
            # A workflow that never returns stays pending, and another worker recovers it.
            await asyncio.Future()
        else:
            loop.call_later(_SETTLE_SECONDS, self._wake, queue, context=contextvars.Context())

    def _wake(self, queue: str | None) -> None:
        if queue and not self._stopping.is_set():
            DBOS.wake_queue(queue)

    def _work(self, job_id: int, turn: int) -> str | None:
        """Returns the slide's queue."""
        with self._busy:
            if self._stopping.is_set():
                raise _StoppedError
            job = self._write(lambda session: claim_job(session, job_id, turn))
            if job is None:
                return None
            try:
                self._embed(job, Order.model_validate(job.order))
            except _UnableError:
                self._end(job, self._queues.enqueue_slide)
                raise
            except (_StoppedError, StorageError):
                self._end(job, self._queues.enqueue_slide)
            except Exception as error:
                cause = _cause(job, error)
                self._end(job, lambda _, held: _close(held, JobState.FAILED, cause))
            return job.queue

    def _embed(self, job: SlideJob, order: Order) -> None:
        weights = self._equipped(job, order)
        from pathjudge.classifiers.slides.extraction import embed_slide
        from pathjudge.classifiers.slides.ownership import check_replaceable

        order.thumbnail.parent.mkdir(exist_ok=True)
        features, thumbnail = (_draft(path, job) for path in (order.features, order.thumbnail))
        reported = 0.0

        def progress(done: int, tiles: int) -> None:
            nonlocal reported
            if self._stopping.is_set() and done < tiles:
                raise _StoppedError
            if done == tiles or time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                # The encoder need not wait for a database that is away.
                with suppress(StorageError), self._db.write() as session:
                    if not (held := held_job(session, job)):
                        raise _StoppedError
                    held.done, held.tiles = done, tiles

        def deliver(_: Session, held: SlideJob) -> None:
            # The commit may fail and be repeated after the files have been moved.
            for draft, path in (thumbnail, order.thumbnail), (features, order.features):
                if draft.exists() or not path.exists():
                    draft.replace(path)
            _close(held, JobState.DONE, None)

        try:
            embed_slide(order, weights, features=features, thumbnail=thumbnail, progress=progress)
            # The command looked too, but that may be hours ago.
            check_replaceable(order, was_ordered=True)
            self._end(job, deliver)
        except InputError:
            # It shows why no tissue was found.
            if thumbnail.exists():
                check_replaceable(order, was_ordered=True)
                thumbnail.replace(order.thumbnail)
            raise
        finally:
            features.unlink(missing_ok=True)
            thumbnail.unlink(missing_ok=True)

    def _equipped(self, job: SlideJob, order: Order) -> "EncoderWeights":
        """A standing worker hands back what it cannot do. Only the command gives a slide up."""
        try:
            if fingerprint(order.path) != order.fingerprint:
                raise InputError("it has changed since the command began")
            if not can_reach(job):
                raise InputError(f"{order.out} or the encoder is out of reach")
            return self._load(order.embedding)
        except InputError as error:
            if self._is_command:
                raise
            log.warning("Slide job %s is left to other workers: %s", job.id, error)
            raise _UnableError from None

    def _load(self, embedding: Embedding) -> "EncoderWeights":
        from pathjudge.inference.encoder_weights import EncoderWeights

        weights = self._weights
        if weights is None or (weights.encoder, weights.digest) != (
            embedding.encoder,
            embedding.weights,
        ):
            weights = self._weights = None
            weights = self._weights = EncoderWeights(embedding.encoder)
        if weights.digest != embedding.weights:
            raise InputError(f"{embedding.encoder.reported_name} has other weights here")
        return weights

    def _end(self, job: SlideJob, how: Callable[[Session, SlideJob], None]) -> None:
        """Nothing happens to a job that was cancelled or taken over."""

        def fenced(session: Session) -> None:
            if held := held_job(session, job):
                how(session, held)

        self._write(fenced)

    def _write(self, work: Callable[[Session], T]) -> T:
        """Waits for a database that is away, until the worker goes."""
        while True:
            try:
                with self._db.write() as session:
                    return work(session)
            except StorageError:
                if self._stopping.wait(1):
                    raise


def _draft(path: Path, job: SlideJob) -> Path:
    """Beside ``path``, so that it can be swapped in. Those of dead workers are removed."""
    for old in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 32}"):
        old.unlink(missing_ok=True)
    return path.with_name(f".{path.name}.{job.claim}")


def _close(job: SlideJob, state: JobState, error: str | None) -> None:
    job.state, job.claim, job.error = state, None, error


def _cause(job: SlideJob, error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"its files cannot be written: {error.strerror or error}"
    if "OutOfMemory" in type(error).__name__ or isinstance(error, MemoryError):
        return "the memory ran out. Lower --batch"
    log.exception("Slide job %s failed.", job.id)
    return f"a fault in pathjudge ({type(error).__name__}); see the worker's log"
