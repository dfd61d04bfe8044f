"""One worker's hold on one lane: its way to the database and to the model."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import update
from sqlalchemy.orm import Session

from pathjudge.classifiers.slides.jobs import MOST_DEATHS
from pathjudge.db.database import Database
from pathjudge.db.tables import Lane
from pathjudge.diagnosis.frozen import lane_model
from pathjudge.diagnosis.runs.lanes import begin_write
from pathjudge.errors import StorageError
from pathjudge.inference.calls import EndpointError
from pathjudge.inference.local import LocalHost, LocalModel, load_weights
from pathjudge.inference.model import Model
from pathjudge.inference.remote import RemoteModel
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
    _writing: WeakValueDictionary[int, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def write(self, run_id: int, work: Callable[[Session], T]) -> T:
        """One at a time for each run. Were this process to freeze with several waiting for the
        run's lock, each would hold it in turn until Postgres ended it."""
        async with self._writing.setdefault(run_id, asyncio.Lock()):
            return await transact(self.db.write, work)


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

        return await self.tools.write(self.lane.run_id, fenced)

    async def store(self, work: Callable[[Session], None]) -> None:
        """Write results. Whatever killed earlier workers, the model has got past it."""

        def alive(session: Session) -> None:
            work(session)
            if self.model.in_process:
                self._set_deaths(1, session)

        await self.write(alive)

    @asynccontextmanager
    async def hold(self, load: Callable[[Model], T]) -> AsyncIterator[T]:
        """A death is counted beforehand and taken back, so only the model at work is blamed."""
        async with self.tools.local.turn(self.lane.role):
            if self.lane.deaths >= MOST_DEATHS:
                raise EndpointError(
                    f"{MOST_DEATHS} processes died while they ran it, as when the memory runs out; "
                    "lower its concurrency or --max-image-size, or use a larger machine"
                )
            await self.write(partial(self._set_deaths, self.lane.deaths + 1))
            try:
                yield await self.tools.local.load(self.model, self.lane.role, load)
            finally:
                with suppress(StorageError):
                    await asyncio.to_thread(self._survived)

    def _survived(self) -> None:
        with self.tools.db.write() as session:
            self._set_deaths(0, session)

    def _set_deaths(self, deaths: int, session: Session) -> None:
        ours = update(Lane).filter_by(id=self.lane.id, claim=self.lane.claim)
        session.execute(ours.values(deaths=deaths))

    @asynccontextmanager
    async def connect(self, *, has_answered: bool) -> AsyncIterator[RemoteModel | LocalModel]:
        if self.model.in_process:
            async with self.hold(load_weights) as weights:
                yield LocalModel(self.tools.local, self.model, weights)
            return
        remote = RemoteModel(self.model, has_answered=has_answered)
        try:
            yield remote
        finally:
            await remote.close()
