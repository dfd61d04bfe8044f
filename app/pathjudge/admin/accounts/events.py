"""The record of who did what."""

from enum import StrEnum

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from pathjudge.db.tables import Event


class Action(StrEnum):
    SIGNED_IN = "signed in"
    VIEWED = "viewed"
    GRADED = "graded"
    EXPORTED = "exported"
    CHANGED = "changed"
    DELETED = "deleted"


def record(session: Session, user: str, action: Action, subject: str) -> None:
    session.add(Event(user=user, action=action, subject=subject[:1000]))


def events(*, user: str | None = None, action: Action | None = None) -> Select[Event]:
    """Newest first."""
    wanted = {name: value for name, value in (("user", user), ("action", action)) if value}
    return select(Event).filter_by(**wanted).order_by(Event.id.desc())
