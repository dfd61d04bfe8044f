"""One worker's hold on one lane: its way to the database and to the model."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sqlalchemy.orm import Session

from pathjudge.db.database import Database
from pathjudge.db.tables import Lane
from pathjudge.errors import StorageError
from pathjudge.inference.local import LocalHost, LocalModel, load_weights
from pathjudge.inference.model import Model
from pathjudge.inference.remote import RemoteModel
from pathjudge.runs.runs import lane_model
from pathjudge.worker.lanes import begin_write
from pathjudge.worker.queues import Queues

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tools:
    """What the lanes of one worker share."""

    db: Database
    queues: Queues
    local: LocalHost
    draining: asyncio.Event
    """Set when the worker is going: calls in flight may finish, and no more are begun."""


async def transact(
    begin: Callable[[], AbstractContextManager[Session]], work: Callable[[Session], T]
) -> T:
    """Run a transaction off the event loop, again and again until the database is back."""

    def attempt() -> T:
        with begin() as session:
            return work(session)

    warned = False
    while True:
        try:
            return await asyncio.to_thread(attempt)
        except StorageError as error:
            if not warned:
                log.warning("%s. Work waits until it is back.", error)
            warned = True
            await asyncio.sleep(1)


@dataclass(frozen=True)
class Shift:
    tools: Tools
    lane: Lane

    @cached_property
    def model(self) -> Model:
        return lane_model(self.lane)

    @property
    def width(self) -> int:
        return 1 if self.model.is_offline else self.model.concurrency

    async def read(self, work: Callable[[Session], T]) -> T:
        return await transact(self.tools.db.read, work)

    async def write(self, work: Callable[[Session], T]) -> T:
        """Raises LaneLostError, and stores nothing, if the lane is no longer ours."""

        def fenced(session: Session) -> T:
            begin_write(session, self.tools.queues, self.lane)
            return work(session)

        return await transact(self.tools.db.write, fenced)

    @asynccontextmanager
    async def connect(self, *, has_answered: bool) -> AsyncIterator[RemoteModel | LocalModel]:
        if self.model.in_process:
            async with self.tools.local.hold(self.model, self.lane.role, load_weights) as weights:
                yield LocalModel(self.tools.local, self.model, weights)
            return
        remote = RemoteModel(self.model, has_answered=has_answered)
        try:
            yield remote
        finally:
            await remote.close()
