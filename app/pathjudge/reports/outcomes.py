"""The outcome of every (case, model) of a run. Every count and denominator starts here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.cases.case import Case
from pathjudge.db.tables import Answer, Lane, LaneAnswer, LaneVerdict, Run, Verdict
from pathjudge.judging.jury import jury_verdict
from pathjudge.runs.runs import frozen_cases, get_run, run_lanes
from pathjudge.runs.states import LaneRole
from pathjudge.scale import Level, Outcome


class Vote(NamedTuple):
    verdict_id: int | None
    verdict: Level | None
    error: str | None


class Result(NamedTuple):
    outcome: Outcome
    answer_id: int | None = None
    item: str | None = None
    votes: Sequence[Vote] = ()
    """One for each judge of the run, where there is something to judge."""
    cause: str | None = None
    """Why it is unresolved."""
    cut_off: bool = False


@dataclass(frozen=True)
class Outcomes:
    run: Run
    cases: list[Case]
    models: list[Lane]
    judges: list[Lane]
    results: dict[str, list[Result]]
    """By model name: one result for every case, in the order of ``cases``."""

    @property
    def unresolved(self) -> int:
        every = (result for results in self.results.values() for result in results)
        return sum(result.outcome is Outcome.UNRESOLVED for result in every)


def load_outcomes(session: Session, run_id: int) -> Outcomes:
    run = get_run(session, run_id)
    cases = frozen_cases(session, run_id)
    lanes = run_lanes(session, run_id)
    models = [lane for lane in lanes if lane.role == LaneRole.MODEL]
    judges = [lane for lane in lanes if lane.role == LaneRole.JUDGE]
    ballots = [(_votes(session, judge), _missing_vote(judge)) for judge in judges]
    results = {}
    for lane in models:
        found = {}
        for version_id, answer_id, item, error, finish_reason in session.execute(
            select(
                LaneAnswer.version_id,
                Answer.id,
                LaneAnswer.item,
                Answer.error,
                Answer.finish_reason,
            )
            .join_from(LaneAnswer, Answer)
            .where(LaneAnswer.lane_id == lane.id)
        ):
            votes = [cast.get(item, missing) for cast, missing in ballots] if item else []
            outcome, cause = _outcome(error, votes)
            found[version_id] = Result(
                outcome, answer_id, item, votes, cause, finish_reason == "length"
            )
        not_asked = Result(Outcome.UNRESOLVED, cause=lane.error or "not answered yet")
        results[lane.name] = [found.get(version_id, not_asked) for version_id in cases]
    return Outcomes(run, list(cases.values()), models, judges, results)


def _votes(session: Session, judge: Lane) -> dict[str, Vote]:
    rows = session.execute(
        select(LaneVerdict.item, Verdict.id, Verdict.verdict, Verdict.error)
        .join_from(LaneVerdict, Verdict)
        .where(LaneVerdict.lane_id == judge.id)
    )
    return {
        item: Vote(
            id_, Level(verdict) if verdict else None, error and f"judge {judge.name}: {error}"
        )
        for item, id_, verdict, error in rows
    }


def _missing_vote(judge: Lane) -> Vote:
    return Vote(None, None, f"judge {judge.name}: {judge.error or 'not judged yet'}")


def _outcome(error: str | None, votes: Sequence[Vote]) -> tuple[Outcome, str | None]:
    if error:
        return Outcome.UNRESOLVED, error
    if not votes:
        return Outcome.NO_ANSWER, None
    if verdict := jury_verdict([vote.verdict for vote in votes]):
        return Outcome(verdict), None
    return Outcome.UNRESOLVED, next(vote.error for vote in votes if vote.error)
