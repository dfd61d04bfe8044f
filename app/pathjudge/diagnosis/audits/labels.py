"""What an audit's answers are held against: a table's verdicts, or a review's grades."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.db.tables import Audit, Item, ReviewItem
from pathjudge.diagnosis.grading.reviews import review_cases
from pathjudge.diagnosis.grading.sample import tuning_cases
from pathjudge.diagnosis.judging.rubric import Rubric
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.scale import Level


class Source(StrEnum):
    TABLE = "table"
    PROBES = "probes"
    REVIEW = "review"


class Label(NamedTuple):
    position: int
    model: str
    case: str
    """Answers to one case are not independent."""
    level: Level | None
    is_correct: bool
    probability: float | None
    kind: str | None = None
    tuning: bool = False
    tuned_offline: bool = False
    """A probe of the half on which the offline judge was developed."""


def labels(session: Session, audit: Audit, outcomes: Outcomes, rubric: Rubric) -> list[Label]:
    if audit.source == Source.REVIEW:
        return list(_of_review(session, audit, outcomes))
    [model], is_probe = outcomes.results, audit.source == Source.PROBES
    settings = (
        {"too_general": rubric.more_general, "too_specific": rubric.more_specific}
        if is_probe
        else {}
    )
    found = []
    for position, case in enumerate(outcomes.cases):
        about = case.attributes
        kind = about.get("kind")
        level = settings.get(kind or "") or Level(about["human_verdict"])
        tuned = "tuning" in about, is_probe and about.get("half") == "tune"
        found.append(
            Label(
                position,
                model,
                about.get("case", case.id),
                level,
                level is Level.CORRECT,
                1.0,
                kind,
                *tuned,
            )
        )
    return found


def ungraded(session: Session, audit: Audit, outcomes: Outcomes) -> int:
    """How many of a review's answers have no grade yet."""
    if audit.review_id is None:
        return 0
    queued = select(Item.key).join(ReviewItem).where(ReviewItem.review_id == audit.review_id)
    bare = {r.item for results in outcomes.results.values() for r in results if not r.grading}
    return len(bare.intersection(session.scalars(queued)))


def _of_review(session: Session, audit: Audit, outcomes: Outcomes) -> Iterator[Label]:
    drawn = {each.case_id: each for each in review_cases(session, audit.review_id or 0)}
    tuned = tuning_cases(session, outcomes.run.dataset_id)
    for model, results in outcomes.results.items():
        for position, (case, result) in enumerate(zip(outcomes.cases, results, strict=True)):
            grading, sampled = result.grading, drawn.get(case.id)
            if (
                sampled
                and grading
                and grading.is_correct is not None
                and model in (sampled.models or [model])
            ):
                graded = grading.level, grading.is_correct, sampled.probability
                yield Label(position, model, case.id, *graded, tuning=case.id in tuned)
