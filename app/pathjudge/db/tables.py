"""The schema. Every change here needs a migration."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Double,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from pathjudge.db.types import AnyText, Id, Moment, now


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        int: Id,
        str: AnyText,
        float: Double,
        bytes: LargeBinary,
        datetime: Moment,
        dict[str, str]: JSON,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


def _unique_where(name: str, condition: str, *columns: str) -> Index:
    where = text(condition)
    return Index(name, *columns, unique=True, sqlite_where=where, postgresql_where=where)


# Accounts


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


# Cases


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    origin: Mapped[str | None] = mapped_column(unique=True)
    """A digest of the table's path, by which a command finds its dataset again."""
    source: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """How its table was last read: the file's name, the columns and the image size cap."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Image(Base):
    __tablename__ = "images"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    width: Mapped[int]
    height: Mapped[int]
    data: Mapped[bytes] = mapped_column(deferred=True, deferred_raiseload=True)


class CaseImage(Base):
    __tablename__ = "case_images"

    version_id: Mapped[int] = mapped_column(ForeignKey("case_versions.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(ForeignKey("images.sha256"), index=True)


class CaseVersion(Base):
    """A case as it once stood. A correction adds a version, so that runs keep theirs."""

    __tablename__ = "case_versions"
    __table_args__ = (
        _unique_where("uq_current_case", "replaced_at IS NULL", "dataset_id", "case_id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    case_id: Mapped[str]
    """The lab's own id."""
    position: Mapped[int]
    reference: Mapped[str]
    question: Mapped[str]
    context: Mapped[dict[str, str]]
    attributes: Mapped[dict[str, str]]
    digest: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    replaced_at: Mapped[datetime | None]

    images: Mapped[list[CaseImage]] = relationship(order_by=CaseImage.position, lazy="raise")


# Replies, kept apart from runs so that later runs can reuse them


class RegisteredModel(Base):
    __tablename__ = "models"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    settings: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Series(Base):
    """The replies of one model with one set of settings. Asking afresh starts a new series."""

    __tablename__ = "series"
    __table_args__ = (UniqueConstraint("fingerprint", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    number: Mapped[int]


class _Call:
    """One call's result. A row with an error is never reused."""

    id: Mapped[int] = mapped_column(primary_key=True)
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"))
    key: Mapped[str]
    """A digest of everything that was sent."""
    error: Mapped[str | None]
    raw: Mapped[str | None]
    reasoning: Mapped[str | None]
    finish_reason: Mapped[str | None]
    prompt_tokens: Mapped[int | None]
    completion_tokens: Mapped[int | None]
    seconds: Mapped[float | None]
    served_by: Mapped[str | None]
    ignored: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Answer(_Call, Base):
    __tablename__ = "answers"
    __table_args__ = (
        _unique_where("uq_answer", "error IS NULL", "series_id", "key"),
        Index(None, "series_id"),
    )

    text: Mapped[str | None]
    """None where the model refused or said nothing, or the call failed."""


class Verdict(_Call, Base):
    __tablename__ = "verdicts"
    __table_args__ = (
        _unique_where("uq_verdict", "error IS NULL", "series_id", "key"),
        Index(None, "series_id"),
    )

    verdict: Mapped[str | None]
    reason: Mapped[str | None]


# Runs


class Run(Base):
    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    status: Mapped[str] = mapped_column(index=True)
    command: Mapped[str | None]
    """The worker id of the command that waits for this run, if one started it."""
    source: Mapped[dict[str, Any]]
    versions: Mapped[dict[str, str]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]


class RunCase(Base):
    __tablename__ = "run_cases"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    version_id: Mapped[int] = mapped_column(
        ForeignKey("case_versions.id"), primary_key=True, index=True
    )
    position: Mapped[int]


class Lane(Base):
    """One model's or judge's part in a run: its frozen settings, and how far the work is."""

    __tablename__ = "lanes"
    __table_args__ = (UniqueConstraint("run_id", "role", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    role: Mapped[str]
    name: Mapped[str]
    settings: Mapped[dict[str, Any] | None]
    """None for a submission."""
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"))
    state: Mapped[str] = mapped_column(index=True)
    error: Mapped[str | None]
    turn: Mapped[int] = mapped_column(default=0)
    """Counts the times it was queued. A workflow from an earlier turn has nothing to do."""
    claim: Mapped[str | None]
    """Set anew by whoever starts the work; a write under another claim is refused."""


class LaneAnswer(Base):
    __tablename__ = "lane_answers"
    __table_args__ = (UniqueConstraint("lane_id", "version_id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    """Rises in the order of commits within a run, so a judge can ask for what is new."""
    lane_id: Mapped[int] = mapped_column(ForeignKey("lanes.id"))
    version_id: Mapped[int] = mapped_column(ForeignKey("case_versions.id"))
    answer_id: Mapped[int] = mapped_column(ForeignKey("answers.id"), index=True)
    item: Mapped[str | None]
    """Equal for identical answers to one case and reference. None if there is nothing to judge."""
    reused: Mapped[bool]


class LaneVerdict(Base):
    __tablename__ = "lane_verdicts"

    lane_id: Mapped[int] = mapped_column(ForeignKey("lanes.id"), primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    verdict_id: Mapped[int] = mapped_column(ForeignKey("verdicts.id"), index=True)
    reused: Mapped[bool]


class WorkerProcess(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    is_command: Mapped[bool]
    queues: Mapped[list[str]]
    seen_at: Mapped[float]
    """Seconds since 1970 on the database's clock."""
