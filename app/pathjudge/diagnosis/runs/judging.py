"""A judge's lane: follow the run's answers as they are stored, and judge each distinct one."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from sqlalchemy.orm import Session

from pathjudge.diagnosis.answers.signatures import unsigned
from pathjudge.diagnosis.frozen import model_names, run_lanes
from pathjudge.diagnosis.judging import verdicts
from pathjudge.diagnosis.judging.judge import Judge, Judgement, judge
from pathjudge.diagnosis.judging.offline.client import OfflineClient, load_offline
from pathjudge.diagnosis.judging.verdicts import Pending
from pathjudge.diagnosis.runs.lanes import models_are_active
from pathjudge.diagnosis.runs.pump import Pump
from pathjudge.diagnosis.runs.shift import Shift

_ANSWERS_READ_AT_ONCE = 256
_POLL_SECONDS = 0.1
# After so long with nothing to do, the judge is freed for other runs.
_LINGER_SECONDS = 5


async def judge_answers(shift: Shift) -> None:
    lane = shift.lane
    names = await shift.read(lambda session: model_names(run_lanes(session, lane.run_id)))
    client: Judge | None = None

    async def rule(pending: Pending) -> tuple[str, Judgement]:
        assert client is not None
        material = replace(pending.material, answer=unsigned(pending.material.answer, names))
        return pending.item, await judge(client, str(shift.model.prompt), material)

    async def store(judged: Sequence[tuple[str, Judgement]]) -> None:
        await shift.store(lambda session: verdicts.store_verdicts(session, lane, judged))

    pump = Pump(rule, store, width=shift.width, draining=shift.tools.draining)

    async def connected(stack: AsyncExitStack) -> AsyncIterator[Pending]:
        nonlocal client
        async for pending in _follow(shift, pump):
            # Only now: a run that reuses every verdict need not load the judge.
            if client is None:
                client = await _connect(shift, stack)
            yield pending

    async with AsyncExitStack() as stack:
        await pump.run(connected(stack))


async def _connect(shift: Shift, stack: AsyncExitStack) -> Judge:
    if shift.model.is_offline:
        judge = await stack.enter_async_context(shift.hold(load_offline))
        return OfflineClient(shift.tools.local, judge)
    has_judged = await shift.read(lambda session: verdicts.has_judged(session, shift.lane))
    return await stack.enter_async_context(shift.connect(has_answered=has_judged))


async def _follow(
    shift: Shift, pump: Pump[Pending, tuple[str, Judgement]]
) -> AsyncIterator[Pending]:
    """Each distinct answer that has no stored verdict. Those that have one are linked to it."""
    lane = shift.lane

    def look(after: int, session: Session) -> tuple[list[Pending], dict[str, int], bool]:
        found = verdicts.unjudged(session, lane, after=after, limit=_ANSWERS_READ_AT_ONCE)
        stored = verdicts.stored_verdicts(session, lane, [pending.item for pending in found])
        return found, stored, bool(found) or models_are_active(run_lanes(session, lane.run_id))

    seen: set[str] = set()
    position, last_busy = 0, time.monotonic()
    while not pump.stopping:
        found, stored, expects_more = await shift.read(partial(look, position))
        if stored:
            await shift.write(
                partial(verdicts.link_verdicts, lane=lane, verdicts=stored, reused=True)
            )
        for pending in found:
            position = pending.position
            if pending.item not in seen and pending.item not in stored:
                seen.add(pending.item)
                yield pending
        if found or pump.busy:
            last_busy = time.monotonic()
        if not expects_more or time.monotonic() - last_busy > _LINGER_SECONDS:
            return
        if not found:
            await asyncio.sleep(_POLL_SECONDS)
