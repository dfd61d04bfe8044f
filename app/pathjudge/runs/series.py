"""Stored calls, answers and verdicts alike, and which of them may be reused."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from pathjudge.db.database import insert, insert_new
from pathjudge.db.tables import Answer, Series, Verdict
from pathjudge.inference.calls import Reply

T = TypeVar("T")
CallRow = dict[str, Any]


def series_for(session: Session, fingerprint: str, *, fresh: bool) -> int:
    """The newest series. Once a fresh one is begun, nothing older is reused again."""
    newest = session.scalar(select(func.max(Series.number)).filter_by(fingerprint=fingerprint))
    values = {"fingerprint": fingerprint, "number": (newest or 0) + 1 if fresh else newest or 1}
    session.execute(insert(session, Series).values(values).on_conflict_do_nothing())
    return session.scalars(select(Series.id).filter_by(**values)).one()


def call_row(key: str, reply: Reply | None, error: str | None = None) -> CallRow:
    return {
        "key": key,
        "error": error,
        "raw": reply and (reply.content or reply.refusal),
        "reasoning": reply and (reply.reasoning or None),
        "finish_reason": reply and reply.finish_reason,
        "prompt_tokens": reply and reply.prompt_tokens,
        "completion_tokens": reply and reply.completion_tokens,
        "seconds": reply and reply.seconds,
        "served_by": reply and reply.served_by,
        "ignored": reply and reply.ignored,
    }


def reusable(
    session: Session, table: type[Answer | Verdict], series_id: int, keys: Sequence[str]
) -> dict[str, int]:
    """The ids of the stored calls that succeeded, by key."""
    good = select(table.key, table.id).where(table.series_id == series_id, table.error.is_(None))
    return {
        key: id_
        for some in chunks(keys)
        for key, id_ in session.execute(good.where(table.key.in_(some)))
    }


def store_calls(
    session: Session, table: type[Answer | Verdict], series_id: int, rows: Sequence[CallRow]
) -> dict[str, int]:
    """The ids of the rows that were new, by key. A success that is already stored stays."""
    statement = insert_new(session, table, "key", "id")
    stored = session.connection().execute(
        statement, [row | {"series_id": series_id} for row in rows]
    )
    return {key: id_ for key, id_ in stored}


def chunks(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Databases limit how many values one statement may hold."""
    return (items[start : start + size] for start in range(0, len(items), size))
