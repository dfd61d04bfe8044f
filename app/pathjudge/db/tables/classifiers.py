"""The results of classifiers, and the slides that wait to be embedded. Features are files."""

from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from pathjudge.db.tables.base import Base, Claimable, Dated, Numbered


class Benchmark(Numbered, Dated, Base):
    """A finished report. It never changes."""

    __tablename__ = "benchmarks"
    # The number of a deleted benchmark must not come to mean another.
    __table_args__ = ({"sqlite_autoincrement": True},)

    kind: Mapped[str]
    name: Mapped[str]
    headline: Mapped[dict[str, Any]]
    """What lists show, so that they need not load reports."""
    report: Mapped[dict[str, Any]] = mapped_column(deferred=True, deferred_raiseload=True)


class BenchmarkFile(Base):
    __tablename__ = "benchmark_files"

    benchmark_id: Mapped[int] = mapped_column(ForeignKey("benchmarks.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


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
