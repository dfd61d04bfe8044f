"""Slides that wait to be embedded. Their features are files, and are not kept here."""

from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from pathjudge.db.tables.base import Base


class SlideJob(Base):
    __tablename__ = "slide_jobs"
    __table_args__ = (UniqueConstraint("folder", "slide"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    folder: Mapped[str]
    """The mark of the folder that the features go to, the same from any machine."""
    slide: Mapped[str]
    queue: Mapped[str]
    order: Mapped[dict[str, Any]]
    state: Mapped[str] = mapped_column(index=True)
    turn: Mapped[int] = mapped_column(default=0)
    """Counts the times it was queued. A workflow from an earlier turn has nothing to do."""
    claim: Mapped[str | None]
    """Set anew by whoever starts the work; a result under another claim is thrown away."""
    deaths: Mapped[int] = mapped_column(default=0)
    """How many workers died while they held it."""
    done: Mapped[int] = mapped_column(default=0)
    tiles: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
