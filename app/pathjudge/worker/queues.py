"""The DBOS queues: one for each endpoint, which admits one lane at a time across all workers.

That lane keeps its own count of requests, so ``--concurrency`` holds however many workers there
are, and a worker listens only to the endpoints that it can serve.

Slides have a queue for each folder of features, from which every worker takes one at a time.
"""

import logging
from collections.abc import Iterable
from typing import Self

from dbos import DBOS, DBOSClient, EnqueueOptions
from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.jobs import QUEUE_PREFIX, JobState
from pathjudge.db.database import Database
from pathjudge.db.states import LaneRole, LaneState
from pathjudge.db.tables import Lane, SlideJob
from pathjudge.diagnosis.frozen import lane_model
from pathjudge.inference.model import Model
from pathjudge.text import digest

APPLICATION = "pathjudge"
# DBOS would derive this from the code, and every upgrade would strand the work in flight.
APPLICATION_VERSION = "1"
WORKFLOW = "work_lane"
SLIDE_WORKFLOW = "embed_slide"
_POLL_SECONDS = 0.5


def queue_name(role: str, model: Model) -> str:
    return f"{role}-{digest(model.name, model.base_url, model.key_variable)[:24]}"


def queue_names(models: Iterable[Model], judges: Iterable[Model]) -> set[str]:
    return {queue_name(LaneRole.MODEL, model) for model in models} | {
        queue_name(LaneRole.JUDGE, judge) for judge in judges
    }


class Queues:
    def __init__(self, db: Database) -> None:
        self.url = db.url.render_as_string(hide_password=False)
        logging.getLogger("dbos").setLevel(logging.ERROR)
        with db.translated():
            DBOS.migrate(self.url)
        self._db = db
        self._client = DBOSClient(
            system_database_url=self.url,
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.destroy()

    def register(self, names: Iterable[str]) -> None:
        """Call outside any transaction: DBOS uses a connection of its own for this."""
        with self._db.translated():
            for name in names:
                self._client.register_queue(
                    name,
                    global_concurrency=None if name.startswith(QUEUE_PREFIX) else 1,
                    # Implied for a lane, but it lets the worker that has it poll without a write.
                    worker_concurrency=1,
                    polling_interval_sec=_POLL_SECONDS,
                )

    def enqueue(self, session: Session, lane: Lane) -> None:
        """In the caller's transaction, so that a queued lane always has its workflow."""
        lane.state, lane.claim, lane.error = LaneState.QUEUED, None, None
        lane.turn, lane.deaths = lane.turn + 1, 0
        queue = queue_name(lane.role, lane_model(lane))
        self._enqueue(session, WORKFLOW, queue, lane.run_id, lane.id, lane.turn)

    def enqueue_slide(self, session: Session, job: SlideJob) -> None:
        job.state, job.claim, job.error = JobState.QUEUED, None, None
        job.turn += 1
        self._enqueue(session, SLIDE_WORKFLOW, job.queue, job.id, job.turn)

    def _enqueue(self, session: Session, workflow: str, queue: str, *ids: int) -> None:
        options: EnqueueOptions = {
            "workflow_name": workflow,
            "queue_name": queue,
            "app_version": APPLICATION_VERSION,
        }
        # DBOS stores the arguments, so they are ids and never text.
        self._client.enqueue_in_transaction(session, options, *ids)
