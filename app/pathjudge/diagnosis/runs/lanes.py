"""Every change of a run's or a lane's state. Each happens under the run's lock."""

import uuid
from collections.abc import Sequence
from functools import cache

from sqlalchemy import Select, bindparam, delete, select
from sqlalchemy.orm import Session

from pathjudge.db.states import ACTIVE_LANE, ACTIVE_RUN, LaneRole, LaneState, RunStatus
from pathjudge.db.tables import Answer, Lane, LaneAnswer, LaneVerdict, Run, Verdict
from pathjudge.db.types import now
from pathjudge.diagnosis.frozen import get_run, run_lanes
from pathjudge.diagnosis.grading.reviews import add_to_open_reviews
from pathjudge.diagnosis.judging.verdicts import drop_stale_verdicts, unjudged
from pathjudge.diagnosis.results.outcomes import load_outcomes
from pathjudge.worker.queues import Queues


class LaneLostError(Exception):
    """The run was cancelled, or another worker has taken the lane over."""


def start_run(session: Session, queues: Queues, run: Run) -> None:
    for lane in run_lanes(session, run.id):
        if lane.state == LaneState.QUEUED:
            queues.enqueue(session, lane)


def restart_run(session: Session, queues: Queues, run: Run) -> None:
    """Queue a finished run again, with the places of its failed calls emptied."""
    asked = [lane for lane in run_lanes(session, run.id) if lane.settings]
    for link, column, call in (
        (LaneAnswer, LaneAnswer.answer_id, Answer),
        (LaneVerdict, LaneVerdict.verdict_id, Verdict),
    ):
        failed = select(call.id).where(call.id == column, call.error.is_not(None)).exists()
        emptied = (
            delete(link)
            .where(link.lane_id.in_([lane.id for lane in asked]), failed)
            .returning(column)
        )
        for call_id in session.scalars(emptied).all():
            # A run that judges these answers again links to the same rows.
            session.execute(
                delete(call).where(
                    call.id == call_id, ~select(column).where(column == call_id).exists()
                )
            )
    run.status, run.finished_at, run.command = RunStatus.QUEUED, None, None
    for lane in asked:
        queues.enqueue(session, lane)


def stop_run(session: Session, run_id: int, status: RunStatus, cause: str) -> None:
    """End a run that is still going. What is stored stays."""
    run = get_run(session, run_id, lock=True)
    if run.status not in ACTIVE_RUN:
        return
    for lane in (lanes := run_lanes(session, run_id)):
        if lane.state in ACTIVE_LANE:
            lane.state, lane.claim, lane.error = LaneState.STOPPED, None, cause
    drop_stale_verdicts(session, [lane.id for lane in lanes])
    run.status, run.finished_at = status, now()


def claim_lane(session: Session, run_id: int, lane_id: int, turn: int) -> Lane | None:
    """Take the lane, from a dead worker if need be. None if this turn is over."""
    run = get_run(session, run_id, lock=True)
    lane = session.get_one(Lane, lane_id)
    if lane.turn != turn or lane.state not in (LaneState.QUEUED, LaneState.RUNNING):
        return None
    lane.state, lane.claim = LaneState.RUNNING, uuid.uuid4().hex
    run.status = RunStatus.RUNNING
    return lane


def is_held(session: Session, lane: Lane) -> bool:
    return session.scalar(select(Lane.claim).filter_by(id=lane.id)) == lane.claim


def begin_write(session: Session, queues: Queues, lane: Lane) -> None:
    """Make sure that the lane is still ours, and wake the judges for what a model will store."""
    connection, run = session.connection(), {"run": lane.run_id}
    lock, of_lanes = _fence()
    connection.execute(lock, run).close()
    states = connection.execute(of_lanes, run).all()
    if (lane.id, lane.claim, LaneState.RUNNING) not in states:
        raise LaneLostError
    for other_id, _, state in states:
        if state == LaneState.WAITING and lane.role == LaneRole.MODEL:
            queues.enqueue(session, session.get_one(Lane, other_id))


@cache
def _fence() -> tuple[Select[int], Select[int, str | None, str]]:
    """Built once, as every group commit begins with them."""
    return (
        select(Run.id).filter_by(id=bindparam("run")).with_for_update(key_share=True),
        select(Lane.id, Lane.claim, Lane.state).filter_by(run_id=bindparam("run")),
    )


def models_are_active(lanes: Sequence[Lane]) -> bool:
    return any(lane.role == LaneRole.MODEL and lane.state in ACTIVE_LANE for lane in lanes)


def finish_lane(session: Session, queues: Queues, held: Lane, error: str | None) -> None:
    """End this turn of the lane, and the run with its last lane."""
    begin_write(session, queues, held)
    lanes = run_lanes(session, held.run_id)
    lane = next(lane for lane in lanes if lane.id == held.id)
    lane.claim, lane.error = None, error
    if error:
        lane.state = LaneState.STOPPED
    elif lane.role == LaneRole.MODEL:
        lane.state = LaneState.DONE
    elif unjudged(session, lane, limit=1):
        queues.enqueue(session, lane)
    else:
        lane.state = LaneState.WAITING if models_are_active(lanes) else LaneState.DONE
    if not any(lane.state in ACTIVE_LANE for lane in lanes):
        drop_stale_verdicts(session, [each.id for each in lanes])
        outcomes = load_outcomes(session, lane.run_id)
        outcomes.run.status = RunStatus.INCOMPLETE if outcomes.unresolved else RunStatus.DONE
        outcomes.run.finished_at = now()
        add_to_open_reviews(session, outcomes.run)
