"""Every kind of work that a standing worker takes."""

from typing import Any

from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.job import EmbeddingJob
from pathjudge.classifiers.slides.orders import cancel_orders
from pathjudge.diagnosis.runs.job import LaneJob
from pathjudge.diagnosis.runs.lanes import stop_every_run
from pathjudge.worker.shift import Job


def every_job() -> list[Job[Any]]:
    return [LaneJob(), EmbeddingJob()]


def stop_restored_work(session: Session) -> None:
    """The queues are not in a backup, and no model should be called unasked."""
    stop_every_run(session, "restored from a backup; retry the run")
    cancel_orders(session)
