"""Users, their tokens, and what they did."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pathjudge.db.tables.base import Base, Dated, Numbered
from pathjudge.db.types import now


class User(Numbered, Dated, Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]


class Token(Numbered, Dated, Base):
    __tablename__ = "tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    kind: Mapped[str]
    """A bearer token, a browser's session, or an invitation link."""
    sha256: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class Event(Numbered, Base):
    """Who viewed, graded, exported, changed or deleted what."""

    __tablename__ = "events"

    at: Mapped[datetime] = mapped_column(default=now)
    user: Mapped[str] = mapped_column(index=True)
    action: Mapped[str]
    subject: Mapped[str]
