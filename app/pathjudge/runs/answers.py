"""Turn replies into answers, and tie them to a run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.cases.case import Case
from pathjudge.db.database import insert_new
from pathjudge.db.tables import Answer, Lane, LaneAnswer, RunCase
from pathjudge.inference.calls import Reply
from pathjudge.inference.replies import final_text, is_refusal
from pathjudge.runs.series import CallRow, call_row, chunks, reusable, store_calls
from pathjudge.text import answer_key, digest

CUT_OFF = "the reply was cut off before any answer; raise the token limit (--max-tokens)"
ONLY_THINKING = "the reply holds reasoning but no answer; raise the token limit (--max-tokens)"


@dataclass(frozen=True)
class Slot:
    """One case's place in a lane, and the key of the answer that belongs there."""

    version_id: int
    case: Case
    key: str


def answer_row(key: str, reply: Reply) -> CallRow:
    text = final_text(reply.content)
    error = None
    if reply.refusal or reply.finish_reason == "content_filter" or (text and is_refusal(text)):
        text = None
        error = CUT_OFF if reply.finish_reason == "length" else None
    elif not text and reply.finish_reason == "length":
        error = CUT_OFF
    elif text is None or (not text and reply.reasoning.strip()):
        error = ONLY_THINKING
    return call_row(key, reply, error) | {"text": text or None}


def failed_answer_row(key: str, error: str) -> CallRow:
    return call_row(key, None, error) | {"text": None}


def item_key(case: Case, text: str) -> str:
    """What a verdict or a grade belongs to."""
    return digest(case.id, case.reference, case.question, answer_key(text))


def empty_slots(session: Session, lane: Lane) -> Sequence[int]:
    """The case versions that have no answer in this lane, in the dataset's order."""
    filled = select(LaneAnswer.id).filter_by(lane_id=lane.id, version_id=RunCase.version_id)
    empty = select(RunCase.version_id).filter_by(run_id=lane.run_id).where(~filled.exists())
    return session.scalars(empty.order_by(RunCase.position)).all()


def failed_keys(session: Session, lane: Lane) -> set[str]:
    failed = select(Answer.key).where(Answer.series_id == lane.series_id, Answer.error.is_not(None))
    return set(session.scalars(failed))


def has_answered(session: Session, lane: Lane) -> bool:
    """Whether the endpoint has replied in this run, also to a worker that died since."""
    replied = select(LaneAnswer.id).join(Answer).where(Answer.raw.is_not(None), ~LaneAnswer.reused)
    return session.scalar(replied.where(LaneAnswer.lane_id == lane.id).limit(1)) is not None


def reuse_answers(
    session: Session, lane: Lane, slots: Sequence[Slot], *, reused: bool = True
) -> list[Slot]:
    """Fill the slots that have a stored answer, and return the others."""
    stored = reusable(session, Answer, lane.series_id, [slot.key for slot in slots])
    for some in chunks([slot for slot in slots if slot.key in stored]):
        wanted = select(Answer.id, Answer.text).where(Answer.id.in_([stored[s.key] for s in some]))
        texts = {id_: text for id_, text in session.execute(wanted)}
        _fill(
            session, lane, [(s, stored[s.key], texts[stored[s.key]]) for s in some], reused=reused
        )
    return [slot for slot in slots if slot.key not in stored]


def store_answers(session: Session, lane: Lane, answers: Sequence[tuple[Slot, CallRow]]) -> None:
    new = store_calls(session, Answer, lane.series_id, [row for _, row in answers])
    filled = [(slot, new[slot.key], row["text"]) for slot, row in answers if slot.key in new]
    _fill(session, lane, filled, reused=False)
    if known := [slot for slot, _ in answers if slot.key not in new]:
        reuse_answers(session, lane, known, reused=False)


def _fill(
    session: Session, lane: Lane, answers: Sequence[tuple[Slot, int, str | None]], *, reused: bool
) -> None:
    rows = [
        {
            "lane_id": lane.id,
            "version_id": slot.version_id,
            "answer_id": answer_id,
            "item": text and item_key(slot.case, text),
            "reused": reused,
        }
        for slot, answer_id, text in answers
    ]
    if rows:
        session.connection().execute(insert_new(session, LaneAnswer), rows)


def unsigned(answer: str, names: Iterable[str]) -> str:
    """The answer with a model's introduction of itself ("I am NAME") made anonymous.

    A name anywhere else stays, since it could be a word of the diagnosis.
    """
    pattern = _introduction(frozenset(names))
    return pattern.sub(r"\1a model", answer) if pattern else answer


@lru_cache(maxsize=16)
def _introduction(names: frozenset[str]) -> re.Pattern[str] | None:
    spellings = {part for name in names for part in (name, name.rpartition("/")[2]) if part}
    if not spellings:
        return None
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    introduction = r"\b(?:I am|I['’]m|my name is)\s+|(?:^|(?<=[.!\n]))\s*As\s+(?=\S+,\s+I\b)"
    return re.compile(rf"(?i)({introduction})(?:{known})(?!\w)")
