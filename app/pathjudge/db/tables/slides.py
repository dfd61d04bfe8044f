"""Slides that wait to be embedded. Their features are files, and are not kept here."""

from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from pathjudge.db.tables.base import Claimable


class SlideJob(Claimable):
    __tablename__ = "slide_jobs"
    __table_args__ = (UniqueConstraint("folder", "slide"),)

    folder: Mapped[str]
    """The mark of the folder that the features go to, the same from any machine."""
    slide: Mapped[str]
    queue: Mapped[str]
    order: Mapped[dict[str, Any]]
    done: Mapped[int] = mapped_column(default=0)
    tiles: Mapped[int] = mapped_column(default=0)

    def __str__(self) -> str:
        return f"Slide job {self.id}"
