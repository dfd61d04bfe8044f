"""A run's answers, one by one, with everything that is stored about them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Session

from pathjudge.db.database import Database, chunks
from pathjudge.db.tables import Answer, Verdict
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.errors import NotFoundError
from pathjudge.inference.replies import why_no_answer
from pathjudge.scale import Level, Outcome
from pathjudge.tabular.groups import NOT_STATED
from pathjudge.text import group_key

Place = tuple[int, str]
"""A case's position, and a model's name."""

_OF_ANSWER: dict[str, InstrumentedAttribute[Any]] = {
    "answer": Answer.text,
    "raw_reply": Answer.raw,
    "reasoning": Answer.reasoning,
    "finish_reason": Answer.finish_reason,
    "prompt_tokens": Answer.prompt_tokens,
    "completion_tokens": Answer.completion_tokens,
    "seconds": Answer.seconds,
    "answered_at": Answer.created_at,
}
_OF_VERDICT = {"reason": Verdict.reason, "raw": Verdict.raw}


class JudgeVerdict(BaseModel):
    judge: str
    verdict: Level | None
    reason: str | None
    error: str | None
    unreadable_reply: str | None


class JudgedAnswer(BaseModel):
    case_id: str
    model: str
    answer: str | None = Field(description="Null if the model gave none, or the call failed.")
    outcome: Outcome
    reference: str
    error: str | None = Field(description="Why the outcome is `unresolved`.")
    no_answer_cause: str | None = Field(description="Why the outcome is `no_answer`.")
    verdicts: list[JudgeVerdict]
    grade: Level | None = Field(description="The adjudicated grade, else the majority's.")
    inclusion_probability: float | None = Field(description="Null outside the random sample.")
    raw_reply: str | None
    reasoning: str | None
    finish_reason: str | None
    prompt_tokens: int | None
    completion_tokens: int | None
    seconds: float | None
    answered_at: datetime | None
    attributes: dict[str, str]


def find_answers(
    outcomes: Outcomes,
    *,
    model: str | None = None,
    outcome: Outcome | None = None,
    case_id: str | None = None,
    attributes: Mapping[str, str] | None = None,
) -> list[Place]:
    """An attribute's value matches its other spellings, and `(not stated)` the cases without it."""
    wanted = [(name, group_key(value)) for name, value in (attributes or {}).items()]
    if model is not None and model not in outcomes.results:
        raise NotFoundError(f"Run {outcomes.run.id} has no model {model!r}.")
    return [
        (position, name)
        for position, case in enumerate(outcomes.cases)
        if case_id in (None, case.id)
        and all(group_key(case.attributes.get(name, NOT_STATED)) == key for name, key in wanted)
        for name, results in outcomes.results.items()
        if model in (None, name) and outcome in (None, results[position].outcome)
    ]


def read_answers(
    db: Database, outcomes: Outcomes, places: Sequence[Place]
) -> Iterator[JudgedAnswer]:
    """Texts are fetched a few hundred at a time, in little memory and short transactions."""
    for some in chunks(places):
        results = [outcomes.results[name][position] for position, name in some]
        with db.read() as session:
            answers = _fields(session, _OF_ANSWER, {result.answer_id for result in results})
            votes_cast = {vote.verdict_id for result in results for vote in result.votes}
            verdicts = _fields(session, _OF_VERDICT, votes_cast)
        for (position, name), result in zip(some, results, strict=True):
            case, stored = outcomes.cases[position], answers[result.answer_id]
            is_silent = result.outcome is Outcome.NO_ANSWER
            votes = [
                JudgeVerdict(
                    judge=judge.name,
                    verdict=vote.verdict,
                    reason=verdicts[vote.verdict_id]["reason"],
                    error=vote.error,
                    unreadable_reply=verdicts[vote.verdict_id]["raw"] if vote.error else None,
                )
                for judge, vote in zip(outcomes.judged_by[name], result.votes, strict=False)
            ]
            yield JudgedAnswer(
                case_id=case.id,
                model=name,
                outcome=result.outcome,
                reference=case.reference,
                error=result.cause,
                no_answer_cause=why_no_answer(stored["finish_reason"], stored["raw_reply"])
                if is_silent
                else None,
                verdicts=votes,
                grade=result.grading.level if result.grading else None,
                inclusion_probability=result.probability,
                attributes=dict(case.attributes),
                **stored,
            )


def judges_reason(answer: JudgedAnswer) -> str | None:
    """Where several judges voted, each one's reason on a line."""
    votes = [vote for vote in answer.verdicts if vote.verdict]
    if len(answer.verdicts) == len(votes) == 1:
        return votes[0].reason
    return "\n".join(f"{vote.judge} ({vote.verdict}): {vote.reason}" for vote in votes)


def _fields(
    session: Session, columns: Mapping[str, InstrumentedAttribute[Any]], ids: set[int | None]
) -> dict[int | None, dict[str, Any]]:
    """By id. Where there is no row, every field is None."""
    table = next(iter(columns.values())).class_
    wanted = select(table.id, *columns.values()).where(table.id.in_(ids - {None}))
    rows = session.connection().execute(wanted).all()
    found = {id_: dict(zip(columns, values, strict=True)) for id_, *values in rows}
    return defaultdict(lambda: dict.fromkeys(columns), found)
