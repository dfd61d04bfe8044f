"""The life of a slide that is to be embedded, as all workers see it."""

import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.files import lacks_packages
from pathjudge.classifiers.slides.tiling import Embedding
from pathjudge.db.tables import SlideJob
from pathjudge.text import digest

MARK = ".pathjudge-folder"
QUEUE_PREFIX = "slides-"
MOST_DEATHS = 3


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_JOB = (JobState.QUEUED, JobState.RUNNING)


class Order(BaseModel):
    """All that a worker needs to embed one slide."""

    path: Path
    fingerprint: str
    out: Path
    embedding: Embedding
    mpp: float | None
    """Serves if the slide states none."""
    override_mpp: float | None = Field(None, exclude_if=lambda mpp: mpp is None)
    """Serves whatever it states. Left out if unset, so that an order equals one stored without."""
    batch: int

    @property
    def features(self) -> Path:
        return self.out / f"{self.path.stem}.h5"

    @property
    def thumbnail(self) -> Path:
        return self.out / "thumbnails" / f"{self.path.stem}.jpg"

    def queue(self, folder: str) -> str:
        return QUEUE_PREFIX + digest(folder, str(self.out), self.embedding.model_dump())[:24]


def folder_mark(out: Path) -> str | None:
    """Tells a shared folder from another machine's folder of the same name."""
    try:
        return (out / MARK).read_text(errors="replace")
    except OSError:
        return None


def mark_folder(out: Path) -> str:
    with suppress(FileExistsError), (out / MARK).open("x") as file:
        file.write(uuid.uuid4().hex)
    return (out / MARK).read_text(errors="replace")


def can_reach(job: SlideJob) -> bool:
    """Whether this process has the packages, the encoder, the slide and the folder."""
    order = Order.model_validate(job.order)
    return (
        not lacks_packages()
        and not order.embedding.encoder.unmet_need()
        and folder_mark(order.out) == job.folder
        and os.access(order.path, os.R_OK)
        and os.access(order.out, os.W_OK)
    )


def place_orders(session: Session, folder: str, orders: Sequence[Order]) -> list[SlideJob]:
    """Returns the jobs that must be queued. One that is already on its way is left to it."""
    stored = session.scalars(select(SlideJob).filter_by(folder=folder).with_for_update())
    jobs, fresh = {job.slide: job for job in stored}, []
    for order in orders:
        wanted = order.model_dump(mode="json")
        job = jobs.get(order.path.stem) or SlideJob(folder=folder, slide=order.path.stem, turn=0)
        if job.state not in ACTIVE_JOB or job.order != wanted:
            job.order, job.queue, job.state = wanted, order.queue(folder), JobState.QUEUED
            job.deaths = job.done = job.tiles = 0
            fresh.append(job)
    session.add_all(fresh)
    session.flush()
    return fresh


def cancel_jobs(session: Session, *conditions: ColumnElement[bool]) -> None:
    active = update(SlideJob).where(SlideJob.state.in_(ACTIVE_JOB), *conditions)
    session.execute(active.values(state=JobState.CANCELLED, claim=None))


def claim_job(session: Session, job_id: int, turn: int) -> SlideJob | None:
    job = session.get(SlideJob, job_id, with_for_update=True)
    if job is None or job.turn != turn or job.state not in ACTIVE_JOB:
        return None
    job.deaths += job.state == JobState.RUNNING
    # A file that crashes the decoder must not take down one worker after another.
    if job.deaths >= MOST_DEATHS:
        job.state, job.claim = JobState.FAILED, None
        job.error = f"{MOST_DEATHS} processes died while they read it"
        return None
    job.state, job.claim, job.done = JobState.RUNNING, uuid.uuid4().hex, 0
    return job


def held_job(session: Session, job: SlideJob) -> SlideJob | None:
    """The job's row, locked, unless it was cancelled or taken over."""
    mine = select(SlideJob).filter_by(id=job.id, claim=job.claim, state=JobState.RUNNING)
    return session.scalars(mine.with_for_update()).one_or_none()
