"""A run's answers, one by one, with everything that is stored about them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from pathjudge.cases.groups import NOT_STATED
from pathjudge.db.tables import Answer, Verdict
from pathjudge.errors import NotFoundError
from pathjudge.reports.outcomes import Outcomes
from pathjudge.runs.series import chunks
from pathjudge.scale import Level, Outcome
from pathjudge.text import group_key

Place = tuple[int, str]
"""A case's position, and a model's name."""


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
    session: Session, outcomes: Outcomes, places: Sequence[Place]
) -> Iterator[JudgedAnswer]:
    """Texts are fetched a few hundred at a time, so that a large run fits in little memory."""
    for some in chunks(places):
        results = [outcomes.results[name][position] for position, name in some]
        answers = _rows(session, Answer, {result.answer_id for result in results})
        verdicts = _rows(session, Verdict, {vote.verdict_id for r in results for vote in r.votes})
        for (position, name), result in zip(some, results, strict=True):
            case, answer = outcomes.cases[position], answers.get(result.answer_id)
            votes = []
            for judge, vote in zip(outcomes.judged_by[name], result.votes, strict=False):
                stored = verdicts.get(vote.verdict_id)
                votes.append(
                    JudgeVerdict(
                        judge=judge.name,
                        verdict=vote.verdict,
                        reason=stored.reason if stored else None,
                        error=vote.error,
                        unreadable_reply=stored.raw if stored and vote.error else None,
                    )
                )
            yield JudgedAnswer(
                case_id=case.id,
                model=name,
                answer=answer.text if answer else None,
                outcome=result.outcome,
                reference=case.reference,
                error=result.cause,
                verdicts=votes,
                grade=result.grading.level if result.grading else None,
                inclusion_probability=result.probability,
                raw_reply=answer.raw if answer else None,
                reasoning=answer.reasoning if answer else None,
                finish_reason=answer.finish_reason if answer else None,
                prompt_tokens=answer.prompt_tokens if answer else None,
                completion_tokens=answer.completion_tokens if answer else None,
                seconds=answer.seconds if answer else None,
                answered_at=answer.created_at if answer else None,
                attributes=dict(case.attributes),
            )


def judges_reason(answer: JudgedAnswer) -> str | None:
    """Where several judges voted, each one's reason on a line."""
    votes = [vote for vote in answer.verdicts if vote.verdict]
    if len(answer.verdicts) == len(votes) == 1:
        return votes[0].reason
    return "\n".join(f"{vote.judge} ({vote.verdict}): {vote.reason}" for vote in votes)


def _rows(
    session: Session, table: type[Answer | Verdict], ids: set[int | None]
) -> dict[int | None, Row[Any]]:
    wanted = select(table.__table__).where(table.id.in_(ids - {None}))
    return {row.id: row for row in session.execute(wanted)}
