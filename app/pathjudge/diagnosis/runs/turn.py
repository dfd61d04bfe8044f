"""One turn of one lane, from claiming it to handing it back."""

import asyncio
import logging

from pathjudge.db.states import LaneRole
from pathjudge.diagnosis.runs.asking import ask_model
from pathjudge.diagnosis.runs.judging import judge_answers
from pathjudge.diagnosis.runs.lanes import LaneLostError, claim_lane, finish_lane, is_held
from pathjudge.diagnosis.runs.shift import Shift, Tools
from pathjudge.inference.calls import EndpointError

log = logging.getLogger(__name__)

_WATCH_SECONDS = 1


async def work_lane(tools: Tools, run_id: int, lane_id: int, turn: int) -> bool:
    """False if the worker is going and the turn is not over, so that another must take it up."""
    lane = await tools.write(run_id, lambda session: claim_lane(session, run_id, lane_id, turn))
    if lane is None:
        return True
    shift = Shift(tools, lane)
    log.info("Run %s: lane %s (%s) begins turn %s.", run_id, lane_id, lane.role, turn)
    try:
        error = await _while_held(shift)
        if tools.draining.is_set():
            return False
        await tools.write(run_id, lambda session: finish_lane(session, tools.queues, lane, error))
    except LaneLostError:
        log.info("Run %s: lane %s was cancelled or taken over.", run_id, lane_id)
    return True


async def _while_held(shift: Shift) -> str | None:
    """Do the lane's work, and return what stopped it early, if anything did."""
    lane = shift.lane
    work = asyncio.create_task((ask_model if lane.role == LaneRole.MODEL else judge_answers)(shift))
    try:
        # A cancelled run must also stop calls that take minutes.
        while not (await asyncio.wait([work], timeout=_WATCH_SECONDS))[0]:
            if not await shift.read(lambda session: is_held(session, lane)):
                raise LaneLostError
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)
    try:
        work.result()
    except EndpointError as error:
        log.info("Run %s: lane %s gave its endpoint up.", lane.run_id, lane.id)
        return str(error)
    except LaneLostError:
        raise
    except Exception as error:
        log.exception("Run %s: lane %s failed.", lane.run_id, lane.id)
        return f"a fault in pathjudge ({type(error).__name__}); see the worker's log"
    return None
