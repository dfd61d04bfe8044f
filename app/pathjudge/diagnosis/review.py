"""Start a review, change it, and invite pathologists to it."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from pathjudge.admin.accounts import tokens, users
from pathjudge.db.tables import Review, User
from pathjudge.db.types import now
from pathjudge.diagnosis.frozen import get_run
from pathjudge.diagnosis.grading import reviews
from pathjudge.diagnosis.grading.reviews import ReviewKind
from pathjudge.diagnosis.results.outcomes import load_outcomes
from pathjudge.errors import ConflictError, NotFoundError
from pathjudge.inference.model import Name
from pathjudge.roles import Role
from pathjudge.scale import Outcome

Names = Annotated[list[Name], Field(max_length=1000)]
Size = Annotated[int, Field(ge=1, le=1_000_000)]


class NewReview(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"cases": 100}]})

    cases: Size = Field(100, description="Every case, if the run has fewer.")
    graders_per_case: int = Field(1, ge=1, le=100)
    seed: int | None = Field(None, ge=0, lt=2**53, description="By default a random one, stored.")
    stratify_by: Name | None = Field(None, description="An attribute, such as `organ`.")
    graders: Names = Field([], description="If any are named, it is open to them alone.")
    adjudicators: Names = Field([], description="They grade where the graders disagree.")
    unresolved: bool = Field(False, description="No sample: the answers that have no verdict.")
    tuning: bool = Field(False, description="For tuning a judge. Its cases then validate none.")


class ReviewChange(BaseModel, extra="forbid"):
    cases: Size | None = Field(None, description="Enlarge the sample to this size.")
    open: bool | None = Field(
        None, description="A closed review takes no grades, and keeps its own."
    )
    graders: Names = Field([], description="To add.")
    adjudicators: Names = Field([], description="To add.")
    tuning: bool = Field(False, description="Mark it as used to tune a judge, for good.")


def start_review(session: Session, run_id: int, new: NewReview) -> Review:
    run = get_run(session, run_id, lock=True)
    kind = ReviewKind.UNRESOLVED if new.unresolved else ReviewKind.SAMPLE
    review = reviews.new_review(session, run, kind, graders_per_case=new.graders_per_case)
    review.open_to_all, review.tuning = not new.graders, new.tuning
    reviews.add_members(session, review, new.graders, adjudicates=False)
    reviews.add_members(session, review, new.adjudicators, adjudicates=True)
    if new.unresolved:
        reviews.pick_answers(session, review, _without_verdict(session, run_id))
    else:
        reviews.draw_sample(
            session, review, size=new.cases, seed=new.seed, stratify_by=new.stratify_by
        )
    return review


def change_review(session: Session, review_id: int, change: ReviewChange) -> Review:
    review = reviews.get_review(session, review_id, lock=True)
    if change.cases is not None:
        reviews.enlarge(session, review, change.cases)
    if change.open:
        reviews.reopen(session, review)
    elif change.open is not None:
        review.closed_at = review.closed_at or now()
    review.tuning |= change.tuning
    reviews.add_members(session, review, change.graders, adjudicates=False)
    reviews.add_members(session, review, change.adjudicators, adjudicates=True)
    return review


def invite(
    session: Session, review_id: int, name: str, *, adjudicates: bool, days: int
) -> tuple[User, str, datetime]:
    """A secret that signs a pathologist in, on any number of devices, until it expires."""
    review = reviews.get_review(session, review_id)
    try:
        user = users.find_user(session, name)
    except NotFoundError:
        user = users.add_user(session, name, Role.PATHOLOGIST)
    if tokens.was_shut_out(session, user):
        raise ConflictError(f"An admin has revoked {user.name}'s access, and must restore it.")
    # A new link for an adjudicator leaves them one.
    adjudicates |= reviews.members(session, review.id).get(user.name, False)
    reviews.add_members(session, review, [user.name], adjudicates=adjudicates)
    expires_at = now() + timedelta(days=days)
    return user, tokens.issue_token(session, user, tokens.Kind.INVITATION, expires_at), expires_at


def _without_verdict(session: Session, run_id: int) -> dict[str, set[str]]:
    outcomes = load_outcomes(session, run_id)
    keys = defaultdict(set)
    for results in outcomes.results.values():
        for case, result in zip(outcomes.cases, results, strict=True):
            if result.item and result.outcome is Outcome.UNRESOLVED:
                keys[case.id].add(result.item)
    if not keys:
        raise ConflictError(f"Every answer of run {run_id} has a verdict.")
    return keys
