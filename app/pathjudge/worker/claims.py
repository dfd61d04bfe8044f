"""A claim: a worker's right to store results for one row, such as a lane or a slide.

Whoever starts the work sets a new one, so a worker that was taken for dead stores nothing more.
"""

import uuid
from functools import cache

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session

from pathjudge.db.states import QUEUED, RUNNING
from pathjudge.db.tables.base import Claimable


class ClaimLostError(Exception):
    """The work was cancelled, or another worker has taken it over."""


def claim(row: Claimable, turn: int) -> bool:
    """Take a locked row, from a dead worker if need be. False if this turn is over."""
    if row.turn != turn or row.state not in (QUEUED, RUNNING):
        return False
    row.state, row.claim = RUNNING, uuid.uuid4().hex
    return True


def check_claim(session: Session, row: Claimable) -> None:
    if session.connection().scalar(_claim_in(type(row)), {"id": row.id}) != row.claim:
        raise ClaimLostError


@cache
def _claim_in(table: type[Claimable]) -> Select[str | None]:
    """Built once, as every group commit runs it."""
    return select(table.claim).filter_by(id=bindparam("id"))


def release(row: Claimable, state: str, error: str | None = None) -> None:
    row.state, row.claim, row.error = state, None, error


def next_turn(row: Claimable) -> int:
    release(row, QUEUED)
    row.turn, row.deaths = row.turn + 1, 0
    return row.turn
