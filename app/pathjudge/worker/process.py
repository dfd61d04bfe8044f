"""A worker: DBOS in this process, its heartbeat, and the takeover of dead workers' work."""

import asyncio
import contextvars
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from dbos import DBOS, DBOSConfig
from sqlalchemy import select

from pathjudge.classifiers.slides.desk import SlideDesk
from pathjudge.db.database import Database
from pathjudge.db.states import ACTIVE_LANE, ACTIVE_RUN, RunStatus
from pathjudge.db.tables import Lane, Run
from pathjudge.diagnosis.frozen import lane_model
from pathjudge.diagnosis.runs.lanes import stop_run
from pathjudge.diagnosis.runs.shift import Tools
from pathjudge.diagnosis.runs.turn import work_lane
from pathjudge.errors import StorageError
from pathjudge.inference.local import LocalHost
from pathjudge.worker.presence import BEAT_SECONDS, Presence
from pathjudge.worker.queues import (
    APPLICATION,
    APPLICATION_VERSION,
    SLIDE_WORKFLOW,
    WORKFLOW,
    Queues,
    queue_name,
)

log = logging.getLogger(__name__)

INTERRUPTED = "the command was interrupted; run it again to resume"
_FLUSH_SECONDS = 10
_COURTESY_SECONDS = 1.5 * BEAT_SECONDS


class Worker:
    """DBOS allows one to a process.

    A command's worker serves ``only`` the queues of its own models. Any other serves whatever
    this process has the keys, packages and folders for.
    """

    def __init__(
        self, db: Database, queues: Queues, *, only: set[str] | None = None, grace: float = 20
    ) -> None:
        self._db, self._only, self._grace = db, only, grace
        self._tools = Tools(db, queues, LocalHost(), asyncio.Event())
        self.slides = SlideDesk(db, queues, is_command=only is not None)
        self._presence = Presence(db, is_command=only is not None)
        self._listening = set(only or ())
        self._first_seen: dict[str, float] = {}
        self._dbos: DBOS | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turns: set[asyncio.Task[bool]] = set()
        self._stopping = threading.Event()
        self._nudged = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="pathjudge-heartbeat", daemon=True)

    @property
    def id(self) -> str:
        return self._presence.id

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.stop(grace=0)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(grace=self._grace)

    def _start(self) -> None:
        self._listening |= self._servable()
        self._tools.queues.register(self._listening)
        self._presence.beat(self._listening)
        # Before any dequeuing, so that an abandoned command's lanes are not taken up.
        self._bury_the_dead()
        # DBOS adopts the event loop of the thread that launches it, such as a notebook's.
        with ThreadPoolExecutor(1) as thread, self._db.translated():
            thread.submit(self._launch).result()
            thread.submit(self._take_over).result()
        self._keeper.start()

    def stop(self, *, grace: float) -> None:
        """Give calls in flight ``grace`` seconds, store what has arrived, and leave the rest."""
        if self._stopping.is_set():
            return
        self._stopping.set()
        self._nudged.set()
        try:
            self.slides.stop(seconds=_FLUSH_SECONDS)
            if self._loop is not None:
                asyncio.run_coroutine_threadsafe(self._drain(grace), self._loop).result()
            if self._keeper.is_alive():
                self._keeper.join(_FLUSH_SECONDS)
        finally:
            if self._dbos is not None:
                DBOS.destroy(destroy_registry=True)
            self._tools.local.close()
            self._presence.leave()

    def nudge(self) -> None:
        """Look for new work now, and not at the next beat."""
        self._nudged.set()

    def _launch(self) -> None:
        config: DBOSConfig = {
            "name": APPLICATION,
            "system_database_url": self._tools.queues.url,
            "application_version": APPLICATION_VERSION,
            "executor_id": self.id,
            "run_migrations": False,
            "log_level": "ERROR",
            "sys_db_pool_size": 5,
        }
        self._dbos = DBOS(config=config)

        @DBOS.step(name="turn")
        async def step(run_id: int, lane_id: int, turn: int) -> None:
            await self._turn(run_id, lane_id, turn)

        # Answers are the checkpoints: a recovered turn skips whatever is stored.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        async def workflow(run_id: int, lane_id: int, turn: int) -> None:
            await step(run_id, lane_id, turn)

        @DBOS.step(name="slide")
        async def slide_step(job_id: int, turn: int) -> None:
            await self.slides.turn(job_id, turn)

        @DBOS.workflow(name=SLIDE_WORKFLOW, max_recovery_attempts=None)
        async def slide_workflow(job_id: int, turn: int) -> None:
            await slide_step(job_id, turn)

        DBOS.listen_queues(sorted(self._listening))
        DBOS.launch()

    async def _turn(self, run_id: int, lane_id: int, turn: int) -> None:
        self._loop = asyncio.get_running_loop()
        if not self._stopping.is_set():
            work = work_lane(self._tools, run_id, lane_id, turn)
            self._turns.add(task := asyncio.create_task(work, context=contextvars.Context()))
            task.add_done_callback(self._turns.discard)
            await asyncio.wait([task])
            if not task.cancelled() and task.result():
                return
        # A workflow that never returns stays pending, and another worker recovers it.
        await asyncio.Future()

    async def _drain(self, grace: float) -> None:
        self._tools.draining.set()
        for seconds in grace, _FLUSH_SECONDS:
            if self._turns:
                await asyncio.wait(self._turns, timeout=seconds)
            for task in self._turns:
                task.cancel()

    def _keep(self) -> None:
        while True:
            nudged = self._nudged.wait(BEAT_SECONDS)
            self._nudged.clear()
            if self._stopping.is_set():
                return
            try:
                ours = set[str]()
                # The lanes report an outage themselves.
                with suppress(StorageError), self._db.translated():
                    ours = self._listen()
                    self._presence.beat(self._listening)
                    self._take_over()
                for name in ours if nudged else ():
                    DBOS.wake_queue(name)
            except Exception:
                log.exception("The heartbeat failed, and will try again.")

    def _servable(self) -> set[str]:
        if self._only is not None:
            return self._only
        with self._db.read() as session:
            lanes = session.scalars(select(Lane).where(Lane.state.in_(ACTIVE_LANE))).all()
        models = [(lane.role, lane_model(lane)) for lane in lanes]
        names = {queue_name(role, model) for role, model in models if not model.unmet_need()}
        return names | self.slides.servable()

    def _listen(self) -> set[str]:
        """Returns our share of the queues. We take up the others if no colleague is quicker."""
        servable, now = self._servable(), time.monotonic()
        ours = servable if self._only is not None else self._presence.share(servable)
        since = {name: self._first_seen.setdefault(name, now) for name in servable}
        overdue = {name for name in servable if now - since[name] > _COURTESY_SECONDS}
        if new := (ours | overdue) - self._listening:
            self._tools.queues.register(new)
            self._listening |= new
            # DBOS rereads this list every second, but has no call to extend it after launch.
            assert self._dbos is not None
            self._dbos._listening_queues = sorted(self._listening)
        return ours

    def _bury_the_dead(self) -> set[str]:
        """Returns the living. A dead command's run ends, unless a standing worker can go on."""
        with self._db.write() as session:
            commands = session.execute(
                select(Run.id, Run.command).where(
                    Run.status.in_(ACTIVE_RUN), Run.command.is_not(None)
                )
            ).all()
            living = self._presence.living(session)
            ids = {worker.id for worker in living}
            if all(worker.is_command for worker in living):
                for run_id in sorted(run_id for run_id, command in commands if command not in ids):
                    stop_run(session, run_id, RunStatus.INCOMPLETE, INTERRUPTED)
        return ids

    def _take_over(self) -> None:
        # In this order, a worker that has just started is never mistaken for a dead one.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        dead = {str(workflow.executor_id) for workflow in pending} - self._bury_the_dead()
        if dead:
            log.info("Taking over from %s.", ", ".join(sorted(dead)))
            DBOS.recover_workflows(sorted(dead))
            self.nudge()
