"""The job that embeds slides: which ones a worker can take, and one slide from claim to files."""

import asyncio
import glob
import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.files import fingerprint
from pathjudge.classifiers.slides.orders import Order, can_reach
from pathjudge.db.states import ACTIVE_SLIDE, SlideState
from pathjudge.db.tables import SlideJob
from pathjudge.errors import InputError
from pathjudge.worker.claims import claim, next_turn, release
from pathjudge.worker.queues import Queues
from pathjudge.worker.shift import Shift

if TYPE_CHECKING:
    from pathjudge.inference.encoder_weights import EncoderWeights

log = logging.getLogger(__name__)

_REPORT_SECONDS = 1
# What a worker lacked, such as a download or a mount, may have come by then.
_ABSTAIN_SECONDS = 600


class _StoppedError(Exception):
    """The worker is going, or the slide is no longer its own."""


def enqueue_slide(session: Session, queues: Queues, slide: SlideJob) -> None:
    queues.enqueue(session, EmbeddingJob.workflow, slide.queue, slide.id, next_turn(slide))


class EmbeddingJob:
    """One slide at a time, with the last encoder kept loaded while there are more.

    A command's job has ``only`` its own queue, and the ``weights`` that it loaded to check them.
    """

    workflow, step, is_exclusive = "embed_slide", "slide", False

    def __init__(self, only: str | None = None, weights: "EncoderWeights | None" = None) -> None:
        self._only, self._weights = only, weights
        self._busy = asyncio.Lock()

    def servable(self, session: Session) -> set[str]:
        if self._only:
            return {self._only}
        oldest = select(func.min(SlideJob.id)).where(SlideJob.state.in_(ACTIVE_SLIDE))
        firsts = select(SlideJob).where(SlideJob.id.in_(oldest.group_by(SlideJob.queue)))
        if not (slides := session.scalars(firsts).all()):
            self.close()
        return {slide.queue for slide in slides if can_reach(slide)}

    def queue(self, row: SlideJob) -> str:
        return row.queue

    def take(self, session: Session, ids: Sequence[int], turn: int) -> SlideJob | None:
        slide = session.get(SlideJob, ids[0], with_for_update=True)
        if slide is None or not claim(slide, turn):
            return None
        slide.done = 0
        return slide

    def lock(self, session: Session, shift: Shift[SlideJob]) -> None:
        session.execute(select(SlideJob.id).filter_by(id=shift.row.id).with_for_update()).close()

    def fail(self, session: Session, shift: Shift[SlideJob], cause: str) -> None:
        release(session.get_one(SlideJob, shift.row.id), SlideState.FAILED, cause)

    def abandon(self, session: Session, has_heir: bool) -> None:
        """Slides wait for the next command on their folder, which cancels those it lacks."""

    def close(self) -> None:
        self._weights = None

    async def work(self, shift: Shift[SlideJob]) -> None:
        order = Order.model_validate(shift.row.order)
        try:
            async with self._busy, shift.at_risk("read it"):
                if weights := await asyncio.to_thread(self._equipped, shift.row, order):
                    await _embed(shift, order, weights)
                    return
        except _StoppedError:
            return
        except OSError as error:
            raise InputError(f"its files cannot be written: {error.strerror or error}") from None
        except Exception as error:
            if "OutOfMemory" in type(error).__name__ or isinstance(error, MemoryError):
                raise InputError("the memory ran out. Lower --batch") from None
            raise
        await shift.end(lambda s: enqueue_slide(s, shift.queues, s.get_one(SlideJob, shift.row.id)))
        # A worker cannot stop listening to a queue, but takes no more while this turn lasts.
        with suppress(TimeoutError):
            await asyncio.wait_for(shift.draining.wait(), _ABSTAIN_SECONDS)

    def _equipped(self, slide: SlideJob, order: Order) -> "EncoderWeights | None":
        """A standing worker hands back what it cannot do. Only the command gives a slide up."""
        try:
            if fingerprint(order.path) != order.fingerprint:
                raise InputError("it has changed since the command began")
            if not can_reach(slide):
                raise InputError(f"{order.out} or the encoder is out of reach")
            return self._load(order)
        except InputError as error:
            if self._only:
                raise
            log.warning("%s is left to other workers: %s", slide, error)
            return None

    def _load(self, order: Order) -> "EncoderWeights":
        from pathjudge.inference.encoder_weights import EncoderWeights

        weights, encoder, digest = self._weights, order.embedding.encoder, order.embedding.weights
        if weights is None or (weights.encoder, weights.digest) != (encoder, digest):
            weights = self._weights = None
            weights = self._weights = EncoderWeights(encoder)
        if weights.digest != digest:
            raise InputError(f"{encoder.reported_name} has other weights here")
        return weights


async def _embed(shift: Shift[SlideJob], order: Order, weights: "EncoderWeights") -> None:
    drafts = {path: _draft(path, shift.row) for path in (order.thumbnail, order.features)}
    counts, stop = {"done": 0}, threading.Event()

    def progress(done: int, tiles: int) -> None:
        if stop.is_set() or (shift.draining.is_set() and done < tiles):
            raise _StoppedError
        counts.update(done=done, tiles=tiles)

    def report(session: Session) -> None:
        session.execute(update(SlideJob).filter_by(id=shift.row.id).values(**counts))

    def deliver(session: Session) -> None:
        # The commit may fail and be repeated after the files have been moved.
        for path, draft in drafts.items():
            if draft.exists() or not path.exists():
                draft.replace(path)
        report(session)
        release(session.get_one(SlideJob, shift.row.id), SlideState.DONE)

    # The encoder has its own thread, so it need not wait for a database that is away.
    extracting = asyncio.create_task(asyncio.to_thread(_extract, order, weights, drafts, progress))
    try:
        while not (await asyncio.wait([extracting], timeout=_REPORT_SECONDS))[0]:
            await shift.write(report)
        extracting.result()
        await shift.end(deliver)
    finally:
        stop.set()
        await asyncio.gather(extracting, return_exceptions=True)
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _extract(
    order: Order,
    weights: "EncoderWeights",
    drafts: dict[Path, Path],
    progress: Callable[[int, int], None],
) -> None:
    from pathjudge.classifiers.slides.extraction import embed_slide
    from pathjudge.classifiers.slides.ownership import check_replaceable

    order.thumbnail.parent.mkdir(exist_ok=True)
    features, thumbnail = drafts[order.features], drafts[order.thumbnail]
    try:
        embed_slide(order, weights, features=features, thumbnail=thumbnail, progress=progress)
    except InputError:
        # It shows why no tissue was found.
        if thumbnail.exists():
            check_replaceable(order, was_ordered=True)
            thumbnail.replace(order.thumbnail)
        raise
    # The command looked too, but that may be hours ago.
    check_replaceable(order, was_ordered=True)


def _draft(path: Path, slide: SlideJob) -> Path:
    """Beside ``path``, so that it can be swapped in. Those of dead workers are removed."""
    for old in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 32}"):
        old.unlink(missing_ok=True)
    return path.with_name(f".{path.name}.{slide.claim}")
