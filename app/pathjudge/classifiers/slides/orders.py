"""Orders to embed slides, as all workers see them."""

import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.files import lacks_packages
from pathjudge.classifiers.slides.tiling import Embedding
from pathjudge.db.states import ACTIVE_SLIDE, SlideState
from pathjudge.db.tables import SlideJob
from pathjudge.text import digest

MARK = ".pathjudge-folder"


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
        return "slides-" + digest(folder, str(self.out), self.embedding.model_dump())[:24]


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
        if job.state not in ACTIVE_SLIDE or job.order != wanted:
            job.order, job.queue, job.state = wanted, order.queue(folder), SlideState.QUEUED
            job.done = job.tiles = 0
            fresh.append(job)
    session.add_all(fresh)
    session.flush()
    return fresh


def cancel_orders(session: Session, *conditions: ColumnElement[bool]) -> None:
    active = update(SlideJob).where(SlideJob.state.in_(ACTIVE_SLIDE), *conditions)
    session.execute(active.values(state=SlideState.CANCELLED, claim=None))
